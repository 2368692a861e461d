package dev.watchkeeper.packaging.check.internal;

import dev.watchkeeper.webhook.internal.Schemas;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Widens a schema, so that the server prunes nothing that it keeps today. Pure. */
public final class SchemaWidening {
    private SchemaWidening() {}

    /**
     * Adds to each version of a CRD what only the cluster's has.
     *
     * @return what it has added, in words
     * @throws IllegalStateException if values would be pruned all the same, as when a map has become a list
     */
    public static List<String> addTo(ObjectNode wanted, JsonNode live) {
        List<String> kept = new ArrayList<>();
        CrdComparison.versions(wanted).forEach((name, version) -> {
            JsonNode old = CrdComparison.schema(CrdComparison.versions(live).getOrDefault(name, version));
            JsonNode now = CrdComparison.schema(version);
            SchemaComparison.between(old, now, "", name).stream()
                    .filter(change -> !change.dropped().isEmpty())
                    .forEach(change -> kept.add(change.dropped() + " of " + name));
            widen(now, old);
        });
        CrdComparison.unsafe(live, wanted).stream()
                .filter(change -> !change.dropped().isEmpty())
                .findFirst()
                .ifPresent(change -> {
                    throw new IllegalStateException(
                            change + ". If those values may go, apply the CRD with kubectl, and try again");
                });
        return kept;
    }

    private static void widen(JsonNode wanted, JsonNode old) {
        if (!(wanted instanceof ObjectNode now)
                || !Schemas.types(old).equals(Schemas.types(now))
                || old.isMissingNode()) {
            return;
        }
        Stream.of(Schemas.PRESERVES, "nullable")
                .filter(flag -> Schemas.is(flag, old))
                .forEach(flag -> now.put(flag, true));
        old.path("properties").forEachEntry((name, schema) -> {
            if (now.path("properties").has(name)) {
                widen(now.get("properties").get(name), schema);
            } else if (!now.has(Schemas.OTHERS)) {
                now.withObject("/properties").set(name, schema);
            }
        });
        if (old.has(Schemas.OTHERS) && !now.has(Schemas.OTHERS) && !now.has("properties")) {
            now.set(Schemas.OTHERS, old.get(Schemas.OTHERS));
        }
        Stream.of("items", Schemas.OTHERS).forEach(keyword -> widen(now.path(keyword), old.path(keyword)));
    }
}
