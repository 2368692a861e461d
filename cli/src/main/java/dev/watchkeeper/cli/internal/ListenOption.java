package dev.watchkeeper.cli.internal;

import dev.watchkeeper.Manager;
import dev.watchkeeper.transport.internal.http.Addresses;
import java.net.InetSocketAddress;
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
            InetSocketAddress parsed = parse("--listen", address);
            builder.listen(parsed.getHostString(), parsed.getPort());
        }
        Manager manager = builder.build();
        manager.address().ifPresent(bound -> System.err.println("listening on " + Addresses.url(bound)));
        return manager;
    }

    static InetSocketAddress parse(String flag, String typed) {
        try {
            return Addresses.parse(typed);
        } catch (IllegalArgumentException e) {
            throw new UsageException(flag + " takes HOST:PORT, such as 127.0.0.1:8080, not '" + typed + "'");
        }
    }
}
