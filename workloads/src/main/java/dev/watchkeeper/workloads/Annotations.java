package dev.watchkeeper.workloads;

import dev.watchkeeper.controller.Context;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.node.ObjectNode;

/** Where this package keeps what must outlast a crash. */
final class Annotations {
    private Annotations() {}

    static @Nullable String get(HasMetadata object, String name) {
        Map<String, String> annotations = object.getMetadata().getAnnotations();
        return annotations == null ? null : annotations.get(name);
    }

    /** Null removes it. */
    static void set(Context<?> context, HasMetadata object, String name, @Nullable String value) {
        if (!Objects.equals(get(object, name), value)) {
            ObjectNode patch = Json.object();
            patch.withObject("/metadata/annotations").put(name, value);
            context.patch(object, patch);
        }
    }
}
