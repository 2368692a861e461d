package dev.watchkeeper.packaging.cluster.internal;

import dev.watchkeeper.packaging.check.internal.CrdComparison;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.webhook.internal.Conversions;
import dev.watchkeeper.webhook.internal.Omission;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * A converted kind's change from one stored version to another. It must wait while an object would not be whole in the
 * new version, as that object could then be neither written, nor migrated, nor deleted with all its fields.
 */
record StorageChange(String from, String to) {
    private static final int MOST_NAMED = 20;

    static Optional<StorageChange> between(JsonNode live, JsonNode wanted) {
        String from = CrdServer.versions(live, "storage").get(0);
        return CrdServer.versions(wanted, "storage").stream()
                .filter(to -> Conversions.isOn(wanted) && !to.equals(from))
                .findFirst()
                .map(to -> new StorageChange(from, to));
    }

    boolean canBeChecked(JsonNode live) {
        return Conversions.isOn(live) && CrdServer.versions(live, "served").contains(to);
    }

    /** A sentence for each object that stands in the way, up to a limit. */
    List<String> obstacles(CrdServer server, JsonNode live) {
        List<String> found = new ArrayList<>();
        try {
            for (var pages = new ObjectPages(server.rest(), live, to); pages.hasNext(); ) {
                for (ObjectPages.Listed listed : pages.next()) {
                    if (listed.object() == null) {
                        // If the conversion is down or hangs, every later object would fail too, and as slowly.
                        found.add("Reading " + listed.key() + " as " + to + " fails: " + listed.failure());
                        return found;
                    }
                    Omission.of(listed.object())
                            .filter(omission -> !omission.wholeIn().equals(to))
                            .ifPresent(omission -> found.add(listed.key() + " would not be whole in " + to + ": "
                                    + omission.cause() + "; " + omission.remedy()));
                    if (found.size() == MOST_NAMED) {
                        return found;
                    }
                }
            }
        } catch (IllegalStateException e) {
            found.add("Listing the objects as " + to + " fails: " + Text.of(e));
        }
        return found;
    }

    /** The new version for the check, and those that are served now for mending objects. */
    void serveWhatItNeeds(ObjectNode wanted, JsonNode live) {
        CrdComparison.versions(wanted).forEach((name, version) -> {
            if (name.equals(to) || CrdServer.versions(live, "served").contains(name)) {
                ((ObjectNode) version).put("served", true);
            }
        });
    }

    /** Has a CRD store the old version, and returns it. */
    ObjectNode deferredIn(ObjectNode crd) {
        CrdComparison.versions(crd)
                .forEach((name, version) -> ((ObjectNode) version).put("storage", name.equals(from)));
        return crd;
    }
}
