package dev.watchkeeper.testkit;

import dev.watchkeeper.controlplane.ControlPlane;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.internal.SSLUtils;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.security.GeneralSecurityException;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * An HTTPS proxy on loopback in front of a real API server, which counts requests and breaks chosen ones. Thread-safe.
 */
public final class FaultProxy implements AutoCloseable {
    /**
     * A request that reached the proxy.
     *
     * @param uri the path and the query
     * @param connection the number of the connection that it came on
     */
    public record Request(String method, String uri, int connection) {
        /** Without the query. */
        public String path() {
            return uri.replaceFirst("\\?.*", "");
        }

        /** Whether this opens a watch. */
        public boolean isWatch() {
            return uri.contains("watch=true");
        }

        /** Whether this is a page of a list, as opposed to a get, or an informer's one-object probe. */
        public boolean isList() {
            return uri.matches(".*[?&]limit=(?!1(&|$)).*");
        }

        /** Whether this is anything but a GET. */
        public boolean isWrite() {
            return !method.equals("GET");
        }

        /** Whether the path names this resource, such as {@code pods}. */
        public boolean isFor(String plural) {
            return path().replaceFirst("/namespaces/[^/]+/", "/")
                    .matches("/(api|apis/[^/]+)/[^/]+/" + Pattern.quote(plural) + "(/.*)?");
        }
    }

    /** A fault in force, until it is closed or used up. */
    public final class Rule implements AutoCloseable {
        private final Predicate<Request> requests;
        private final Fault fault;
        private final int limit;
        private final Set<Request> struck = Collections.newSetFromMap(new IdentityHashMap<>());

        private Rule(Predicate<Request> requests, Fault fault, int limit) {
            this.requests = requests;
            this.fault = fault;
            this.limit = limit;
        }

        /** How many requests it has struck. */
        public synchronized int hits() {
            return struck.size();
        }

        private synchronized boolean strikes(Request request) {
            return struck.contains(request) || (struck.size() < limit && requests.test(request) && struck.add(request));
        }

        @Override
        public void close() {
            rules.remove(this);
        }
    }

    private final List<Rule> rules = new CopyOnWriteArrayList<>();
    private final Queue<Request> requests = new ConcurrentLinkedQueue<>();
    private final Set<Relay> relays = ConcurrentHashMap.newKeySet();
    private final ServerSocket listener;

    /** Clients authenticate with tokens; a client certificate cannot pass through. */
    public FaultProxy(ControlPlane plane) {
        try {
            listener = new ServerSocket(0, 1024, InetAddress.getLoopbackAddress());
            var route = new Relay.Route(
                    plane.tls().getSocketFactory(),
                    SSLUtils.sslContext(plane.config()).getSocketFactory(),
                    URI.create(plane.config().getMasterUrl()).getPort());
            daemon(() -> accept(route));
        } catch (IOException | GeneralSecurityException e) {
            throw new IllegalStateException("cannot start the proxy", e);
        }
    }

    /** A copy of a configuration that goes through this proxy. */
    public Config route(Config direct) {
        Config config = new ConfigBuilder(direct).build();
        config.setMasterUrl("https://127.0.0.1:" + listener.getLocalPort() + "/");
        return config;
    }

    /** Strikes every matching request until the rule is closed. */
    public Rule inject(Predicate<Request> matching, Fault fault) {
        return inject(matching, fault, Integer.MAX_VALUE);
    }

    /** Strikes the next {@code times} matching requests. Of several rules, the oldest wins. */
    public Rule inject(Predicate<Request> matching, Fault fault, int times) {
        var rule = new Rule(matching, fault, times);
        rules.add(rule);
        return rule;
    }

    /** Resets the connections whose latest request matches. */
    public void cut(Predicate<Request> matching) {
        relays.stream().filter(relay -> relay.carries(matching)).forEach(Relay::close);
    }

    /** Closes every rule. Connections that have stalled stay so. */
    public void heal() {
        rules.clear();
    }

    /** Every request so far, oldest first. */
    public List<Request> requests() {
        return List.copyOf(requests);
    }

    /** How many requests so far have matched. */
    public int count(Predicate<Request> matching) {
        return (int) requests.stream().filter(matching).count();
    }

    void note(Request request) {
        requests.add(request);
    }

    @Nullable
    Fault faultFor(Request request, boolean ofBody) {
        return rules.stream()
                .filter(rule -> rule.fault.isOfBody() == ofBody && rule.strikes(request))
                .map(rule -> rule.fault)
                .findFirst()
                .orElse(null);
    }

    private void accept(Relay.Route route) {
        try {
            for (int number = 1; ; number++) {
                var relay = new Relay(this, route, listener.accept(), number);
                relays.add(relay);
                daemon(() -> {
                    try {
                        relay.run();
                    } finally {
                        relays.remove(relay);
                    }
                });
            }
        } catch (IOException closed) {
            relays.forEach(Relay::close);
        }
    }

    private static void daemon(Runnable task) {
        var thread = new Thread(task, "fault-proxy");
        thread.setDaemon(true);
        thread.start();
    }

    @Override
    public void close() {
        try {
            listener.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        heal();
        relays.forEach(Relay::close);
    }
}
