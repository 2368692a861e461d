package dev.watchkeeper.cli.internal;

import dev.watchkeeper.Manager;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** {@code --listen}, which every long-running command takes. */
final class ListenOption {
    @Option(
            names = "--listen",
            paramLabel = "HOST:PORT",
            description = "Serve /metrics, /healthz, /readyz and, on loopback, the status page.")
    @Nullable
    String address;

    Manager build(Manager.Builder builder) {
        if (address != null) {
            Matcher parts = Pattern.compile("\\[?(.*?)]?:(\\d{1,5})").matcher(address);
            if (!parts.matches() || Integer.parseInt(parts.group(2)) > 65535) {
                throw new UsageException("--listen takes HOST:PORT, such as 127.0.0.1:8080, not '" + address + "'");
            }
            builder.listen(parts.group(1).isEmpty() ? "0.0.0.0" : parts.group(1), Integer.parseInt(parts.group(2)));
        }
        Manager manager = builder.build();
        manager.address()
                .ifPresent(bound -> System.err.println("listening on http://"
                        + (bound.getHostString().contains(":")
                                ? "[" + bound.getHostString() + "]"
                                : bound.getHostString())
                        + ":" + bound.getPort()));
        return manager;
    }
}
