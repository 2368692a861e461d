package dev.watchkeeper.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.manager.internal.Internals;
import dev.watchkeeper.parts.internal.http.Exchange;
import dev.watchkeeper.parts.internal.http.RotatingKeys;
import dev.watchkeeper.parts.internal.http.WebServer;
import dev.watchkeeper.parts.internal.page.Reply;
import dev.watchkeeper.parts.internal.rights.Manifests;
import dev.watchkeeper.pki.internal.Identity;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.ThreadScheduler;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import dev.watchkeeper.webhook.internal.Conversions;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * A running webhook server. It serves from {@link Builder#start()} until it is closed, whether or not its manager
 * leads.
 */
public final class Webhooks implements AutoCloseable {
    static final String READY = "/readyz";
    private static final Duration DRAIN = Duration.ofSeconds(5);

    /** Long enough for a handshake on a busy machine. */
    private static final Duration PATIENCE_WHEN_BUSY = Duration.ofSeconds(2);

    private final WebServer server;
    private final ThreadScheduler threads = new ThreadScheduler();
    private final @Nullable Registration registration;
    private final boolean behindService;
    private final AtomicBoolean closed = new AtomicBoolean();
    private Scheduler.@Nullable Task keeper;
    private Scheduler.@Nullable Task schemaReader;
    private volatile boolean wasReady;

    private Webhooks(Builder options) {
        Manager manager = options.manager;
        Address address = options.selfIssued;
        Registration issued = address == null ? null : new Registration(manager.client(), address, threads.clock());
        Path directory = options.certificates;
        registration = issued;
        behindService = address == null ? System.getenv("KUBERNETES_SERVICE_HOST") != null : address.service() != null;
        var keys = new RotatingKeys(
                () -> issued == null ? Identity.in(requireNonNull(directory)) : issued.identity(), threads.clock());
        var capacity = new Capacity(Runtime.getRuntime().maxMemory());
        List<Kind<?>> converted = options.versions();
        var definitions = new Definitions(
                manager.client(),
                converted.stream().map(Definitions::nameOf).collect(Collectors.toSet()),
                threads.clock());
        definitions.run();
        Map<String, Hook> hooks = options.hooksByPath(
                new Converter(List.copyOf(options.conversions), definitions::of, definitions::hasChanged));
        NavigableMap<String, WebServer.Handler> routes = new TreeMap<>();
        hooks.forEach((path, hook) ->
                routes.put(path, new Endpoint(path, hook, options.deadline, threads, capacity, manager.metrics())));

        routes.put(READY, exchange -> Reply.serve(exchange, () -> readiness(manager, converted)));
        try {
            server = new WebServer(options.address, keys, capacity.threads(), PATIENCE_WHEN_BUSY, threads);
        } catch (UncheckedIOException e) {
            throw new UncheckedIOException("cannot start the webhooks: " + e.getCause(), requireNonNull(e.getCause()));
        }
        server.start(exchange -> route(exchange, routes));
        manager.livenessCheck("the webhook server", server::death);
        if (issued != null) {
            try {
                issued.start(options.configurations(port(), false));
            } catch (RuntimeException e) {
                closed.set(true);
                stop();
                throw e;
            }
            keeper = threads.loop("webhook-registration", issued);
            manager.diagnose(() -> closed.get() ? List.of() : issued.findings());
        }
        if (!converted.isEmpty()) {
            schemaReader = threads.loop("webhook-schemas", definitions);
            manager.diagnose(() -> closed.get() ? List.of() : definitions.findings());
        }
    }

    /** The longest route that the path begins with answers, so a near miss is counted among that hook's requests. */
    private void route(Exchange exchange, NavigableMap<String, WebServer.Handler> routes) throws IOException {
        if (closed.get()) {
            exchange.set("Connection", "close");
        }
        for (Map.Entry<String, WebServer.Handler> route : routes.descendingMap().entrySet()) {
            if (exchange.uri().getPath().startsWith(route.getKey())) {
                route.getValue().handle(exchange);
                return;
            }
        }
        exchange.send(404, "no such webhook".getBytes(UTF_8));
    }

    /**
     * The manager's readiness would deadlock here, as its lists may need this very conversion, or a version that is
     * served only once a replica is ready. And once it has been ready, a watch that fails is no reason to refuse
     * everybody's writes.
     */
    private Reply readiness(Manager manager, List<Kind<?>> converted) {
        List<String> problems = wasReady
                ? List.of()
                : manager.problems().stream()
                        .filter(problem -> converted.stream().noneMatch(kind -> problem.startsWith(kind.toString())))
                        .toList();
        wasReady = problems.isEmpty();
        return wasReady && !closed.get()
                ? Reply.text(200, "ok")
                : Reply.text(503, "not ready\n" + String.join("\n", problems));
    }

    /** The manager lends its client and its metrics. What self-issued hooks need joins its {@code rbacRules()}. */
    public static Builder builder(Manager manager) {
        return new Builder(manager);
    }

    /** The hooks, and where their certificate comes from. */
    public static final class Builder {
        private final Manager manager;
        private final JsonCodec classes;
        private final Map<String, AdmissionHook<?>> hooks = new LinkedHashMap<>();
        private final List<Converter.Step<?, ?>> conversions = new ArrayList<>();
        private InetSocketAddress address = new InetSocketAddress(9443);
        private Duration deadline = Duration.ofSeconds(8);
        private @Nullable Path certificates;
        private @Nullable Address selfIssued;
        private final ConversionFailures failures;

        private Builder(Manager manager) {
            this.manager = manager;
            classes = JsonCodec.of(manager.cluster().serialization());
            failures = new ConversionFailures(manager.metrics());
            manager.diagnose(failures::findings);
            if (!Internals.of(manager).deploys(this::addTo)) {
                manager.needs(
                        () -> deployables().map(Deployables::rulesToRegister).orElse(List.of()));
                manager.needs(() -> Deployables.rulesToConvert(versions()));
            }
        }

        private List<Kind<?>> versions() {
            return Converter.withoutSchemas(conversions).kinds();
        }

        private Map<String, Hook> hooksByPath(Converter converter) {
            Map<String, Hook> byPath = new HashMap<>();
            hooks.forEach((path, hook) -> {
                byPath.put(path, hook.with(converter));
                converter
                        .targets(hook.kind().name(), hook.kind().apiVersion())
                        .forEach(other -> byPath.putIfAbsent(hook.path(other), hook.with(converter)));
            });
            byPath.put(KeepFields.PATH, new KeepFields(converter));
            byPath.put(FinishApply.PATH, new FinishApply(converter));
            var stored = new StoredObjects(manager.client()::fetch);
            byPath.put(CheckFields.PATH, new CheckFields(converter, manager.client(), stored, failures));
            byPath.put(Configurations.PROBE, Hook.PROBE);
            byPath.put(Conversions.PROBE_PATH, Hook.PROBE);
            if (!conversions.isEmpty()) {
                byPath.put(Conversions.PATH, new ConversionHook(converter, stored, failures));
            }
            return byPath;
        }

        private void addTo(Manifests manifests) {
            manifests.allow("", Deployables.rulesToConvert(versions()));
            if (selfIssued == null) {
                // Whoever brings the certificate registers the hooks, and says how the CRDs are converted.
                conversions.forEach(step -> manifests
                        .crd(Definitions.nameOf(step.from()))
                        .ifPresent(crd -> crd.withObject("/spec/conversion").put("strategy", "Webhook")));
            }
            deployables().ifPresent(parts -> parts.addTo(manifests));
        }

        private Optional<Deployables> deployables() {
            return Optional.ofNullable(selfIssued)
                    .map(where -> new Deployables(where, configurations(address.getPort(), true), address.getPort()));
        }

        private Configurations configurations(int port, boolean deployed) {
            Address where = requireNonNull(selfIssued);
            return new Configurations(
                    where.secret().name(),
                    where.secret().namespace(),
                    List.copyOf(hooks.values()),
                    versions(),
                    deadline,
                    path -> where.clientConfig(port, path, deployed));
        }

        /** Judges creates and updates, at {@code /validate-GROUP-VERSION-KIND}. */
        public <T extends HasMetadata> Builder validate(Class<T> type, Admitter<T> validator) {
            return add(type, AdmissionHook.Purpose.VALIDATE, validator);
        }

        /** Judges deletes, at {@code /validate-delete-GROUP-VERSION-KIND}. */
        public <T extends HasMetadata> Builder validateDelete(Class<T> type, Admitter<T> validator) {
            return add(type, AdmissionHook.Purpose.VALIDATE_DELETE, validator);
        }

        /**
         * Defaults creates and updates, at {@code /mutate-GROUP-VERSION-KIND}. The patch holds only what it changed.
         */
        public <T extends HasMetadata> Builder mutate(Class<T> type, Admitter<T> defaulter) {
            return add(type, AdmissionHook.Purpose.MUTATE, defaulter);
        }

        /**
         * Converts between two versions of a custom resource, at {@code /convert}. Conversions are chained, so each
         * version needs one to and from only one other. Metadata is carried over. What one version cannot hold waits in
         * an annotation, and comes back with the object. {@link FieldMapping} writes the usual functions.
         */
        public <A extends HasMetadata, B extends HasMetadata> Builder convert(
                Class<A> from, Class<B> to, Function<A, B> conversion) {
            conversions.add(new Converter.Step<>(Kind.of(from), Kind.of(to), conversion, classes));

            return this;
        }

        private <T extends HasMetadata> Builder add(
                Class<T> type, AdmissionHook.Purpose purpose, Admitter<T> admitter) {
            var hook =
                    new AdmissionHook<>(Kind.of(type), purpose, admitter, classes, Converter.withoutSchemas(List.of()));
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
         * Issues and renews a certificate for port 443 of a Service, and keeps the API server trusting it. The name is
         * that of a Secret beside the Service, and of the webhook configurations. If the manifests have not brought
         * those, they are registered at the start.
         */
        public Builder selfIssued(String name, Key service) {
            requireNoCertificate();
            selfIssued = Address.behind(name, service);
            return this;
        }

        /**
         * The same for a process outside the cluster, which the API server reaches at this host and the port listened
         * on.
         */
        public Builder selfIssuedAt(String name, String host) {
            requireNoCertificate();
            selfIssued = new Address(new Key("", name), null, host);
            return this;
        }

        private void requireNoCertificate() {
            if (certificates != null || selfIssued != null) {
                throw new IllegalStateException("the webhooks already have a source of certificates");
            }
        }

        /** Serves, and then registers the hooks if the certificate is self-issued. */
        public Webhooks start() {
            if (certificates == null && selfIssued == null) {
                throw new IllegalStateException(
                        "webhooks need certificates(...), selfIssued(...) or selfIssuedAt(...)");
            }
            return new Webhooks(this);
        }
    }

    /** The port listened on. */
    public int port() {
        return server.address().getPort();
    }

    /**
     * Removes the admission configurations that {@link Builder#start()} registered. Call it before the manager is
     * closed.
     */
    public void unregister() {
        if (registration != null) {
            stopKeeping();
            registration.remove();
        }
    }

    private void stopKeeping() {
        if (keeper != null) {
            keeper.cancel();
            keeper.await(Deadline.after(threads.clock(), Duration.ofSeconds(1)));
        }
    }

    /**
     * Behind a Service, it serves on for 5 s, until the Service has stopped sending requests here. The registration
     * stays, as other replicas may still serve it.
     */
    @Override
    public void close() {
        if (closed.getAndSet(true)) {
            return;
        }
        try {
            stopKeeping();
            if (behindService) {
                threads.clock().sleep(DRAIN);
                Optional.ofNullable(registration).ifPresent(Registration::stopConvertingIfUninstalled);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (ApiException e) {
            LoggerFactory.getLogger(Webhooks.class)
                    .info("Cannot tell whether the conversion is still needed: {}", Text.of(e));
        } finally {
            stop();
        }
    }

    private void stop() {
        Optional.ofNullable(schemaReader).ifPresent(Scheduler.Task::cancel);
        server.close(Duration.ofSeconds(1));
        threads.close();
    }
}
