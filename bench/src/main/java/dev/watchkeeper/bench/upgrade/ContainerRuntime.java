package dev.watchkeeper.bench.upgrade;

import io.fabric8.kubernetes.api.model.Container;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.Map;

/** Runs a release's image. Containers share the host's network, so each is told its ports. */
interface ContainerRuntime extends AutoCloseable {
    /** Makes the image of a project that has been built. */
    void build(Path project, String tag) throws IOException, InterruptedException;

    /**
     * A process that ends with the container, and passes SIGTERM on to it.
     *
     * @param account the service account's {@code token}, {@code namespace} and {@code ca.crt}
     */
    ProcessBuilder run(String name, Container container, Path account, URI server, Map<String, String> environment)
            throws IOException;

    /** As a crash would end it. */
    void kill(String name, Process process) throws IOException, InterruptedException;

    @Override
    void close() throws IOException;

    static String tagOf(Container container) {
        return container.getImage().replaceFirst(".*:", "");
    }
}
