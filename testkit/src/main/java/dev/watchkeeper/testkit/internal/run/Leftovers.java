package dev.watchkeeper.testkit.internal.run;

import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.RestClient;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.JsonNode;

/** Removes what runs have left on the server, while later runs go on. Thread-safe. */
final class Leftovers implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(Leftovers.class);

    private final RestClient server;
    private final Executor background;
    private final Set<String> shared = ConcurrentHashMap.newKeySet();
    private CompletableFuture<Void> removed = CompletableFuture.allOf();

    Leftovers(RestClient server, Executor background) {
        this.server = server;
        this.background = background;
    }

    synchronized void removeSoon(List<Request> removals) {
        removed = removed.thenRunAsync(() -> removals.forEach(this::send), background);
    }

    /** Creates something that all runs share, unless it exists. */
    void provide(String collection, JsonNode object, boolean untilClosed) {
        if (send(Request.write("POST", collection, Request.JSON, object)) && untilClosed) {
            shared.add(collection + "/" + ApiPath.keyOf(object).name());
        }
    }

    private boolean send(Request request) {
        try {
            server.tree(request);
            return true;
        } catch (ApiException e) {
            log.debug("The server refused", e);
            return false;
        }
    }

    @Override
    public synchronized void close() {
        removed.join();
        shared.forEach(path -> send(Request.write("DELETE", path, Request.JSON, Json.object())));
    }
}
