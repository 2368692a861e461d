package dev.watchkeeper.internal;

import dev.watchkeeper.controller.internal.ControllerServices;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.Transport;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Lets the test kit put a manager on a server in memory, and run its controllers by hand. */
public interface Embedding {
    /** It travels among a configuration's additional properties, so that the public API needs no place for it. */
    static @Nullable Embedding of(Cluster cluster) {
        Map<String, Object> properties = cluster.config().getAdditionalProperties();
        return properties != null && properties.get(Embedding.class.getName()) instanceof Embedding embedding
                ? embedding
                : null;
    }

    Transport transport();

    void built(ControllerRegistry controllers, ControllerServices services);
}
