package dev.watchkeeper.transport.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.KindNotServedException;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.http.RequestObserver;
import dev.watchkeeper.transport.internal.json.JsonScanner;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds where kinds are served, lazily and one group-version at a time. Each group-version has its own lock and at most
 * one request in flight; a kind that was found is read without either. A miss or a failure is remembered briefly.
 */
public final class Discovery {
    private static final long MISS_MEMORY = Duration.ofSeconds(10).toNanos();
    private static final long FAILURE_MEMORY = Duration.ofMillis(500).toNanos();

    private final Function<Request, byte[]> server;
    private final RequestObserver observer;
    private final LongSupplier clock;
    private final Supplier<Lock> locks;
    private final Map<String, GroupVersion> groupVersions = new ConcurrentHashMap<>();

    public Discovery(
            Function<Request, byte[]> server, RequestObserver observer, LongSupplier clock, Supplier<Lock> locks) {
        this.locks = locks;
        this.server = server;
        this.observer = observer;
        this.clock = clock;
    }

    /** Resolves a kind for a lookup, which is not worth a request while a miss is remembered. */
    public Resource resolve(Kind<?> kind) {
        try {
            return resolve(kind, MISS_MEMORY);
        } catch (KindNotServedException e) {
            observer.notServed(kind);
            throw e;
        }
    }

    /** Resolves a kind for an informer, which paces itself. */
    public Resource resolveAfresh(Kind<?> kind) {
        return resolve(kind, FAILURE_MEMORY);
    }

    /** Resolves a kind for a write, which is never refused on the word of an old answer. */
    public Resource resolveForWrite(Kind<?> kind) {
        try {
            return resolve(kind, 0);
        } catch (KindNotServedException e) {
            observer.notServed(kind);
            throw e;
        }
    }

    /** Asks again about a kind that is known, before something is refused because of what is known. */
    public Resource confirm(Kind<?> kind) {
        groupVersions.computeIfAbsent(kind.apiVersion(), GroupVersion::new).refresh(0);
        return resolveAfresh(kind);
    }

    /** Makes no request. */
    public Optional<Resource> known(Kind<?> kind) {
        return Optional.ofNullable(groupVersions.get(kind.apiVersion())).map(group -> group.kinds.get(kind.name()));
    }

    /** After a 404 for the kind as a whole. */
    public void forget(Kind<?> kind) {
        groupVersions.remove(kind.apiVersion());
    }

    private Resource resolve(Kind<?> kind, long memory) {
        GroupVersion known = groupVersions.computeIfAbsent(kind.apiVersion(), GroupVersion::new);
        Resource resource = known.kinds.get(kind.name());
        if (resource == null) {
            known.refresh(memory);
            resource = known.kinds.get(kind.name());
        }
        if (resource == null) {
            throw new KindNotServedException(kind.toString());
        }
        return resource;
    }

    private final class GroupVersion {
        private final String apiVersion;
        private final Lock asking = locks.get();
        private volatile Map<String, Resource> kinds = Map.of();

        @GuardedBy("asking")
        private @Nullable Long askedAt;

        @GuardedBy("asking")
        private @Nullable ApiException failure;

        GroupVersion(String apiVersion) {
            this.apiVersion = apiVersion;
        }

        /** An answer that arrived while the caller waited for the lock is fresh enough for anyone. */
        void refresh(long memory) {
            long wantedAt = clock.getAsLong();
            asking.lock();
            try {
                if (askedAt == null || wantedAt - askedAt >= (failure == null ? memory : FAILURE_MEMORY)) {
                    ask();
                }
                if (failure != null) {
                    throw failure;
                }
            } finally {
                asking.unlock();
            }
        }

        @GuardedBy("asking")
        private void ask() {
            observer.discoveryRequested();
            failure = null;
            try {
                kinds = parse(server.apply(Request.get(Resource.root(apiVersion))));
            } catch (ApiException e) {
                // One caller's interrupt says nothing about the server.
                if (Thread.currentThread().isInterrupted()) {
                    throw e;
                }
                failure = e.code() == 404 ? null : e;
                kinds = failure == null ? Map.of() : kinds;
            }
            askedAt = clock.getAsLong();
        }

        /** By the scanner, so that an informer that decodes nothing never loads databind. */
        private Map<String, Resource> parse(byte[] document) {
            Map<String, Map<String, String>> byName = new LinkedHashMap<>();
            try {
                var in = new JsonScanner(document);
                for (boolean more = in.firstMember(); more; more = in.nextMember()) {
                    if (!in.nameIs("resources")) {
                        in.skipValue();
                        continue;
                    }
                    for (boolean another = in.firstElement(); another; another = in.nextElement()) {
                        Map<String, String> entry = entry(in);
                        byName.put(entry.getOrDefault("name", ""), entry);
                    }
                }
            } catch (IOException e) {
                throw new ApiException(
                        0, "", "the discovery of " + apiVersion + " failed: " + Text.of(e), Duration.ZERO);
            }
            Map<String, Resource> found = new HashMap<>();
            byName.forEach((plural, entry) -> {
                if (!plural.contains("/")) {
                    // Two resources can share a kind, as OpenShift's templates and processedtemplates do.
                    found.merge(
                            entry.getOrDefault("kind", ""),
                            new Resource(
                                    apiVersion,
                                    plural,
                                    "true".equals(entry.get("namespaced")),
                                    byName.containsKey(plural + "/status"),
                                    entry.getOrDefault("verbs", "\"list\"").contains("\"list\""),
                                    Stream.of(entry.getOrDefault("shortNames", "")
                                                    .split("[^\\w-]+", 0))
                                            .filter(name -> !name.isEmpty())
                                            .toList()),
                            (first, second) -> first.listable() || !second.listable() ? first : second);
                }
            });
            return found;
        }

        private Map<String, String> entry(JsonScanner in) throws IOException {
            Map<String, String> fields = new HashMap<>();
            for (boolean more = in.firstMember(); more; more = in.nextMember()) {
                if (in.nameIs("name") || in.nameIs("kind") || in.nameIs("namespaced")) {
                    fields.put(in.name(), in.readString());
                } else if (in.nameIs("verbs") || in.nameIs("shortNames")) {
                    fields.put(in.name(), new String(in.readRaw().copy(), UTF_8));
                } else {
                    in.skipValue();
                }
            }
            return fields;
        }
    }
}
