package dev.watchkeeper.webhook;

import static java.util.Objects.requireNonNull;

import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.RequestExecutor;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.auth.RotatingKeys;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/**
 * A running webhook server. It serves from {@link Builder#start()} until it is closed, whether or not its manager
 * leads.
 */
public final class Webhooks implements AutoCloseable {
    private static final int BACKLOG = 1024;

    /** Long enough for a handshake on a busy machine. */
    private static final Duration PATIENCE_WHEN_BUSY = Duration.ofSeconds(2);

    private final HttpsServer server;
    private final ThreadScheduler threads = new ThreadScheduler();
    private final @Nullable Registration registration;

    private Webhooks(Builder options) throws IOException {
        registration = options.registration;
        Registration.Issued issued = registration == null ? null : registration.certificate();
        Path directory = options.certificates;
        SSLContext tls = RotatingKeys.context(
                () -> issued == null
                        ? RotatingKeys.Pem.in(requireNonNull(directory))
                        : new RotatingKeys.Pem(
                                issued.identity().certificate(),
                                issued.identity().key()),
                threads.clock());
        server = HttpsServer.create(options.address, BACKLOG);
        server.setHttpsConfigurator(new HttpsConfigurator(tls));
        var capacity = new Capacity(Runtime.getRuntime().maxMemory());
        var executor = new RequestExecutor(capacity.threads(), PATIENCE_WHEN_BUSY, threads);
        server.setExecutor(executor);
        options.hooks.forEach((path, hook) -> server.createContext(
                path,
                new Endpoint(path, hook, options.deadline, threads, executor, capacity, options.manager.metrics())));
        server.start();
        try {
            if (registration != null && issued != null) {
                registration.register(options.hooks.values(), port(), issued.authority(), options.deadline);
            }
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    /** The manager lends its client and its metrics. What self-issued hooks need joins its {@code rbacRules()}. */
    public static Builder builder(Manager manager) {
        return new Builder(manager);
    }

    /** The hooks, and where their certificate comes from. */
    public static final class Builder {
        private final Manager manager;
        private final JsonCodec classes;
        private final Map<String, Hook> hooks = new LinkedHashMap<>();
        private final List<ConversionHook.Step<?, ?>> conversions = new ArrayList<>();
        private InetSocketAddress address = new InetSocketAddress(9443);
        private Duration deadline = Duration.ofSeconds(8);
        private @Nullable Path certificates;
        private @Nullable Registration registration;

        private Builder(Manager manager) {
            this.manager = manager;
            classes = JsonCodec.of(manager.cluster().serialization());
            manager.needs(() -> registration == null ? List.of() : registration.rules(hooks.values()));
        }

        /** Judges creates and updates, at {@code /validate-GROUP-VERSION-KIND}. */
        public <T extends HasMetadata> Builder validate(Class<T> type, Admitter<T> validator) {
            return add(new AdmissionHook<>(Kind.of(type), AdmissionHook.Purpose.VALIDATE, validator, classes));
        }

        /** Judges deletes, at {@code /validate-delete-GROUP-VERSION-KIND}. */
        public <T extends HasMetadata> Builder validateDelete(Class<T> type, Admitter<T> validator) {
            return add(new AdmissionHook<>(Kind.of(type), AdmissionHook.Purpose.VALIDATE_DELETE, validator, classes));
        }

        /**
         * Defaults creates and updates, at {@code /mutate-GROUP-VERSION-KIND}. The patch holds only what it changed.
         */
        public <T extends HasMetadata> Builder mutate(Class<T> type, Admitter<T> defaulter) {
            return add(new AdmissionHook<>(Kind.of(type), AdmissionHook.Purpose.MUTATE, defaulter, classes));
        }

        /**
         * Converts between two versions of a custom resource, at {@code /convert}. Conversions are chained, so each
         * version needs one to and from only one other. Metadata is carried over; fields that either class lacks are
         * lost.
         */
        public <A extends HasMetadata, B extends HasMetadata> Builder convert(
                Class<A> from, Class<B> to, Function<A, B> conversion) {
            conversions.add(new ConversionHook.Step<>(Kind.of(from), Kind.of(to), conversion, classes));
            hooks.put(ConversionHook.PATH, new ConversionHook(List.copyOf(conversions)));
            return this;
        }

        private Builder add(AdmissionHook<?> hook) {
            if (hooks.putIfAbsent(hook.path(), hook) != null) {
                throw new IllegalStateException("there is already a webhook at " + hook.path());
            }
            return this;
        }

        /** Every address, on port 9443, by default. Port 0 takes a free one. */
        public Builder listen(String host, int port) {
            address = new InetSocketAddress(host, port);
            return this;
        }

        /** After this, a hook is interrupted and its request denied. 8 s by default, and at most 28 s. */
        public Builder deadline(Duration time) {
            if (Backoff.positive("the deadline", time).toSeconds() > 28) {
                throw new IllegalArgumentException(
                        "the API server waits 30 s at most, so the deadline is at most 28 s");
            }
            deadline = time;
            return this;
        }

        /**
         * Serves {@code tls.crt} and {@code tls.key} from a directory, and follows their rotation. You register the
         * hooks.
         */
        public Builder certificates(Path directory) {
            requireNoCertificate();
            certificates = directory;
            return this;
        }

        /**
         * Issues a certificate, and registers the hooks as reached through port 443 of a Service. It names a Secret
         * beside that, too.
         */
        public Builder selfIssued(String name, Key service) {
            requireNoCertificate();
            registration = new Registration(
                    manager.client(),
                    new Key(service.namespace(), name),
                    service.name() + "." + service.namespace() + ".svc",
                    (port, path) -> Map.of(
                            "service", Map.of("namespace", service.namespace(), "name", service.name(), "path", path)));
            return this;
        }

        /**
         * The same for a process outside the cluster, which the API server reaches at this host and the port listened
         * on.
         */
        public Builder selfIssuedAt(String name, String host) {
            requireNoCertificate();
            registration = new Registration(
                    manager.client(),
                    new Key("", name),
                    host,
                    (port, path) -> Map.of(
                            "url", "https://" + (host.contains(":") ? "[" + host + "]" : host) + ":" + port + path));
            return this;
        }

        private void requireNoCertificate() {
            if (certificates != null || registration != null) {
                throw new IllegalStateException("the webhooks already have a source of certificates");
            }
        }

        /** Serves, and then registers the hooks if the certificate is self-issued. */
        public Webhooks start() {
            if (certificates == null && registration == null) {
                throw new IllegalStateException(
                        "webhooks need certificates(...), selfIssued(...) or selfIssuedAt(...)");
            }
            try {
                return new Webhooks(this);
            } catch (IOException e) {
                throw new UncheckedIOException("cannot start the webhooks: " + e, e);
            }
        }
    }

    /** The port listened on. */
    public int port() {
        return server.getAddress().getPort();
    }

    /**
     * Removes the admission configurations that {@link Builder#start()} registered. Call it before the manager is
     * closed.
     */
    public void unregister() {
        if (registration != null) {
            registration.remove(true);
            registration.remove(false);
        }
    }

    /** Lets requests under way finish for a second. The registration stays, as other replicas may still serve it. */
    @Override
    public void close() {
        server.stop(1);
        threads.close();
    }
}
