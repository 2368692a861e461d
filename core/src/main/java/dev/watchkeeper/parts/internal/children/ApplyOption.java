package dev.watchkeeper.parts.internal.children;

import dev.watchkeeper.client.internal.state.Digests;
import dev.watchkeeper.client.internal.write.Write;
import dev.watchkeeper.controller.Apply;
import dev.watchkeeper.controller.Propagation;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.stream.Stream;
import tools.jackson.databind.node.ObjectNode;

/** The implementations of {@link Apply}. */
public sealed interface ApplyOption extends Apply {
    /** The write with this option. */
    default Write shape(Write write) {
        return write;
    }

    record Replacing(Propagation propagation) implements ApplyOption {}

    record Adopting() implements ApplyOption {
        @Override
        public Write shape(Write write) {
            return write.adopting();
        }
    }

    record HandingOver(String pointer) implements ApplyOption {
        public HandingOver {
            if (!pointer.matches("(/(?!\\d+(/|$))[^/]+)+")) {
                throw new IllegalArgumentException("'" + Text.line(pointer, 200)
                        + "' is not a JSON pointer through objects, such as /spec/replicas");
            }
        }

        @Override
        public Write shape(Write write) {
            return write.handingOver(pointer);
        }
    }

    record RollingWith(String checksum) implements ApplyOption {
        /** Part of what is stored: another name or formula would roll every Pod. */
        private static final String ANNOTATION = "watchkeeper.dev/config-checksum";

        public static RollingWith of(List<HasMetadata> configuration) {
            ObjectNode all = Json.object();
            for (HasMetadata object : configuration) {
                if (!List.of("ConfigMap", "Secret").contains(object.getKind())) {
                    throw new IllegalArgumentException(
                            "rollingWith takes ConfigMaps and Secrets, not a " + object.getKind());
                }
                ObjectNode data = ((ObjectNode) Json.treeOf(object)).retain("data", "binaryData", "stringData");
                // The UID keeps someone who may read Pods, and not Secrets, from testing guesses at a password.
                all.set(
                        object.getKind() + "/" + object.getMetadata().getName(),
                        object.getKind().equals("Secret")
                                ? data.put("uid", object.getMetadata().getUid())
                                : data);
            }
            return new RollingWith(Digests.of(all));
        }

        @Override
        public Write shape(Write write) {
            return write.editing(checksum, body -> {
                String template = Stream.of("/spec/template", "/spec/jobTemplate/spec/template")
                        .filter(path -> body.at(path).isObject())
                        .findFirst()
                        .orElseThrow(
                                () -> new TerminalException("rollingWith needs an object with a Pod template, not a "
                                        + body.path("kind").asString("")));
                ObjectNode annotations = body.withObject(template + "/metadata/annotations");
                annotations.put(ANNOTATION, annotations.path(ANNOTATION).asString("") + checksum);
            });
        }
    }
}
