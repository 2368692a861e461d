package dev.watchkeeper.transport.internal;

import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.KindNotServedException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/**
 * Finds where kinds are served, lazily and one group-version at a time. Each group-version has its own lock and at most
 * one request in flight; a kind that was found is read without either. A miss or a failure is remembered briefly.
 */
public final class Discovery {
    private static final long MISS_MEMORY = Duration.ofSeconds(10).toNanos();
    private static final long FAILURE_MEMORY = Duration.ofMillis(500).toNanos();

    private final Function<Request, JsonNode> server;
    private final Traffic traffic;
    private final LongSupplier clock;
    private final Map<String, GroupVersion> groupVersions = new ConcurrentHashMap<>();

    Discovery(Function<Request, JsonNode> server, Traffic traffic, LongSupplier clock) {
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

        private Map<String, Resource> parse(JsonNode document) {
            Set<String> names = document.path("resources")
                    .valueStream()
                    .map(entry -> entry.path("name").asString(""))
                    .collect(Collectors.toSet());
            Map<String, Resource> found = new HashMap<>();
            for (JsonNode entry : document.path("resources")) {
                String plural = entry.path("name").asString("");
                if (!plural.contains("/")) {
                    found.put(
                            entry.path("kind").asString(""),
                            new Resource(
                                    apiVersion,
                                    plural,
                                    entry.path("namespaced").asBoolean(false),
                                    names.contains(plural + "/status")));
                }
            }
            return found;
        }
    }
}
