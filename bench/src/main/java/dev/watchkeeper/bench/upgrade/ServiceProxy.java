package dev.watchkeeper.bench.upgrade;

import io.fabric8.kubernetes.api.model.Service;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Stands in for kube-proxy. A Service is a TCP forwarder on port 443 of its cluster IP, which must be on loopback. */
final class ServiceProxy implements AutoCloseable {
    private final Function<Map<String, String>, List<Integer>> endpoints;
    private final Map<String, ServerSocket> forwarders = new ConcurrentHashMap<>();
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private volatile Map<String, Map<String, String>> selectors = Map.of();

    /** {@code endpoints} gives the loopback ports of the Pods that a selector finds. */
    ServiceProxy(Function<Map<String, String>, List<Integer>> endpoints) {
        this.endpoints = endpoints;
    }

    void follow(List<Service> services) throws IOException {
        selectors = services.stream()
                .collect(Collectors.toMap(
                        service -> service.getSpec().getClusterIP(),
                        service -> service.getSpec().getSelector()));
        for (String address : selectors.keySet()) {
            if (!forwarders.containsKey(address)) {
                var listener = new ServerSocket(443, 128, InetAddress.getByName(address));
                forwarders.put(address, listener);
                var unused = threads.submit(() -> {
                    while (true) {
                        forward(listener.accept(), address);
                    }
                });
            }
        }
    }

    private void forward(Socket from, String service) throws IOException {
        List<Integer> ports =
                Optional.ofNullable(selectors.get(service)).map(endpoints).orElse(List.of());
        if (ports.isEmpty()) {
            from.close();
            return;
        }
        try {
            var to = new Socket(
                    InetAddress.getLoopbackAddress(),
                    ports.get(ThreadLocalRandom.current().nextInt(ports.size())));
            pump(from, to);
            pump(to, from);
        } catch (IOException notListening) {
            from.close();
        }
    }

    private void pump(Socket from, Socket to) throws IOException {
        to.setTcpNoDelay(true);
        var unused = threads.submit(() -> {
            try (from;
                    to) {
                return from.getInputStream().transferTo(to.getOutputStream());
            }
        });
    }

    @Override
    public void close() throws IOException {
        threads.shutdownNow();
        for (ServerSocket listener : forwarders.values()) {
            listener.close();
        }
    }
}
