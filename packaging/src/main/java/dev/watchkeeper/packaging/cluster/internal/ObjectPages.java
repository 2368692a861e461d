package dev.watchkeeper.packaging.cluster.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.RestClient;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonScanner;
import dev.watchkeeper.transport.internal.json.RawObject;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Reads a custom resource's objects in pages of about 2 MiB. A page that fails is halved, down to the one object that
 * is at fault, and that one is passed by its name alone.
 */
final class ObjectPages {
    private static final int LARGEST_PAGE = 500;
    private static final int PAGE_BYTES = 2 << 20;

    private final RestClient server;
    private final JsonNode crd;
    private final String version;
    private String token = "";
    private int limit = 2;
    private long remaining;
    private boolean ended;

    /** @param object null if it could not be read in this version, and then {@code failure} says why */
    record Listed(Key key, @Nullable JsonNode object, String failure) {}

    ObjectPages(RestClient server, JsonNode crd, String version) {
        this.server = server;
        this.crd = crd;
        this.version = version;
    }

    boolean hasNext() {
        return !ended;
    }

    /** How many objects follow those that have been returned. */
    long remaining() {
        return remaining;
    }

    List<Listed> next() {
        while (true) {
            try {
                byte[] body = read(version, Request.JSON);
                JsonNode page = Json.tree(body);
                pass(page.path("metadata"));
                limit = (int) Math.max(
                        1, Math.min(Math.min(LARGEST_PAGE, 4L * limit), (long) PAGE_BYTES * limit / body.length));
                return page.path("items")
                        .valueStream()
                        .map(object -> new Listed(CrdServer.keyOf(object), object, ""))
                        .toList();
            } catch (ApiException | JacksonException e) {
                if (e instanceof ApiException refusal && (refusal.code() == 401 || refusal.code() == 403)) {
                    throw e;
                }
                if (limit == 1) {
                    return namesAlone(e);
                }
                limit /= 2;
            }
        }
    }

    /** In the version in which it is stored, an object needs no conversion. And its name needs no deep tree. */
    private List<Listed> namesAlone(RuntimeException failure) {
        for (String other : CrdServer.versions(crd, "served")) {
            try {
                return namesIn(new JsonScanner(read(other, Request.METADATA_LIST)), Text.of(failure));
            } catch (ApiException | IOException e) {
                failure.addSuppressed(e);
            }
        }
        throw new IllegalStateException(
                "an object cannot be read in any version that is served, so the list ends there: " + Text.of(failure),
                failure);
    }

    private List<Listed> namesIn(JsonScanner page, String failure) throws IOException {
        List<Listed> names = new ArrayList<>();
        JsonNode metadata = MissingNode.getInstance();
        for (boolean more = page.firstMember(); more; more = page.nextMember()) {
            if (page.nameIs("items")) {
                for (boolean item = page.firstElement(); item; item = page.nextElement()) {
                    names.add(new Listed(
                            CrdServer.keyOf(new RawObject(false).read(page).tree()), null, failure));
                }
            } else if (page.nameIs("metadata")) {
                metadata = Json.tree(page.readRaw().copy());
            } else {
                page.skipValue();
            }
        }
        pass(metadata);
        return names;
    }

    private void pass(JsonNode metadata) {
        if (!metadata.has("resourceVersion")) {
            throw new IllegalStateException("the server's answer is JSON, but not a list");
        }
        token = metadata.path("continue").asString("");
        remaining = metadata.path("remainingItemCount").asLong(0);
        ended = token.isEmpty();
    }

    /**
     * A long pass outlives its list's version. It then goes on from the same key at the newest version, which misses
     * nothing, as whatever was written meanwhile is in the storage version.
     */
    private byte[] read(String through, String form) {
        Function<String, byte[]> from = start -> server.call(
                Request.get(CrdServer.path(crd, through, ""))
                        .with("limit", limit)
                        .with("continue", start)
                        .accepting(form),
                (code, body) -> body);
        try {
            return from.apply(token);
        } catch (ApiException e) {
            if (e.code() != 410) {
                throw e;
            }
            // The form in which the server itself offers that, inside its refusal.
            var position = (ObjectNode) Json.tree(Base64.getUrlDecoder().decode(token));
            return from.apply(
                    Base64.getUrlEncoder().withoutPadding().encodeToString(Json.bytes(position.put("rv", -1))));
        }
    }
}
