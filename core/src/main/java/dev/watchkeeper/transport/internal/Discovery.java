package dev.watchkeeper.transport.internal;

import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.KindNotServedException;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Finds where kinds are served, lazily and one group-version at a time. Each group-version has its own lock and at most
 * one request in flight; a kind that was found is read without either. A miss or a failure is remembered briefly.
 */
public final class Discovery {
    private static final long MISS_MEMORY = Duration.ofSeconds(10).toNanos();
    private static final long FAILURE_MEMORY = Duration.ofMillis(500).toNanos();

    private final Function<Request, byte[]> server;
    private final Traffic traffic;
    private final LongSupplier clock;
    private final Map<String, GroupVersion> groupVersions = new ConcurrentHashMap<>();

    Discovery(Function<Request, byte[]> server, Traffic traffic, LongSupplier clock) {
        this.server = server;
        this.traffic = traffic;
        this.clock = clock;
    }

    /** Resolves a kind for a lookup, which is not worth a request while a miss is remembered. */
    public Resource resolve(Kind<?> kind) {
        try {
            return resolve(kind, MISS_MEMORY);
        } catch (KindNotServedException e) {
            traffic.notServed(kind);
            throw e;
        }
    }

    /** Resolves a kind for an informer, which paces itself. */
    public Resource resolveAfresh(Kind<?> kind) {
        return resolve(kind, FAILURE_MEMORY);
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
        private final ReentrantLock asking = new ReentrantLock();
        private volatile Map<String, Resource> kinds = Map.of();
        private @Nullable Long askedAt;
        private @Nullable ApiException failure;

        GroupVersion(String apiVersion) {
            this.apiVersion = apiVersion;
        }

        void refresh(long memory) {
            asking.lock();
            try {
                if (askedAt == null || clock.getAsLong() - askedAt >= (failure == null ? memory : FAILURE_MEMORY)) {
                    ask();
                }
                if (failure != null) {
                    throw failure;
                }
            } finally {
                asking.unlock();
            }
        }

        private void ask() {
            traffic.discoveryRequested();
            failure = null;
            try {
                kinds = parse(server.apply(Request.get(Resource.root(apiVersion))));
            } catch (ApiException e) {
                // One caller's interrupt says nothing about the server.
                if (Thread.currentThread().isInterrupted()) {
                    throw e;
                }
                failure = e.code() == 404 ? null : e;
            }
            askedAt = clock.getAsLong();
        }

        /** By the scanner, so that an informer that decodes nothing never loads databind. */
        private Map<String, Resource> parse(byte[] document) {
            Map<String, Map<String, String>> byName = new HashMap<>();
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
                    found.put(
                            entry.getOrDefault("kind", ""),
                            new Resource(
                                    apiVersion,
                                    plural,
                                    "true".equals(entry.get("namespaced")),
                                    byName.containsKey(plural + "/status")));
                }
            });
            return found;
        }

        private Map<String, String> entry(JsonScanner in) throws IOException {
            Map<String, String> fields = new HashMap<>();
            for (boolean more = in.firstMember(); more; more = in.nextMember()) {
                if (in.nameIs("name") || in.nameIs("kind") || in.nameIs("namespaced")) {
                    fields.put(in.name(), in.readString());
                } else {
                    in.skipValue();
                }
            }
            return fields;
        }
    }
}
