package dev.watchkeeper.packaging.cluster.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.packaging.check.internal.CrdComparison;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.webhook.internal.Conversions;
import dev.watchkeeper.webhook.internal.Omission;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * A converted kind's change from one stored version to another. An object that would not be whole in the new version
 * could be neither written, nor migrated, nor deleted with all its fields. So the change waits for such an object, and
 * until the migration it is taken back for one: the object may be newer than the check, and so may the Pods.
 */
record StorageChange(CrdServer server, JsonNode live, String from, String to) {
    private static final int MOST_NAMED = 20;

    /** @param isProven false if the object could not be read, which may be no fault of its own */
    private record Obstacle(String sentence, boolean isProven) {}

    /** The change that {@code wanted} asks for, or else the one whose migration is still to come. */
    static Optional<StorageChange> unfinished(CrdServer server, JsonNode live, JsonNode wanted) {
        // The server adds each new one at the end.
        JsonNode stored = live.at("/status/storedVersions");
        return CrdServer.versions(wanted, "storage").stream()
                .filter(to -> Conversions.isOn(wanted))
                .flatMap(to -> Stream.concat(
                                CrdServer.versions(live, "storage").stream(),
                                Stream.iterate(stored.size() - 1, i -> i >= 0, i -> i - 1)
                                        .map(i -> stored.get(i).asString()))
                        .filter(from -> !from.equals(to))
                        .map(from -> new StorageChange(server, live, from, to)))
                .findFirst();
    }

    /** Changes {@code wanted} to what is safe now. Returns what the change waits for, to follow the CRD's name. */
    Optional<String> steer(ObjectNode wanted, Consumer<String> report) {
        boolean isMade = CrdServer.versions(live, "storage").contains(to);
        List<Obstacle> obstacles = canBeChecked() ? obstacles() : List.of();
        obstacles.forEach(obstacle -> report.accept(obstacle.sentence()));
        if (isMade && obstacles.isEmpty()) {
            return Optional.empty();
        }
        serveWhatItNeeds(wanted);
        if (canBeChecked() && obstacles.isEmpty()) {
            return Optional.empty();
        }
        if (isMade && obstacles.stream().noneMatch(Obstacle::isProven)) {
            return Optional.of("stores " + to + ", and waits until its objects can be read as " + to);
        }
        var back = new StorageChange(server, live, to, from);
        if (isMade && !(back.canBeChecked() && back.obstacles().isEmpty())) {
            return Optional.of("stores " + to + ", in which not every object is whole");
        }
        CrdComparison.versions(wanted)
                .forEach((name, version) -> ((ObjectNode) version).put("storage", name.equals(from)));
        return Optional.of("stores " + from + " until "
                + (canBeChecked() ? "every object is whole in " : "its objects can be read as ") + to);
    }

    private boolean canBeChecked() {
        return Conversions.isOn(live) && CrdServer.versions(live, "served").contains(to);
    }

    /** The new version for the check, and the others for mending objects. */
    private void serveWhatItNeeds(ObjectNode wanted) {
        CrdComparison.versions(wanted).forEach((name, version) -> {
            if (name.equals(to)
                    || name.equals(from)
                    || CrdServer.versions(live, "served").contains(name)) {
                ((ObjectNode) version).put("served", true);
            }
        });
    }

    /** Up to a limit. */
    private List<Obstacle> obstacles() {
        List<Obstacle> found = new ArrayList<>();
        try {
            for (var pages = new ObjectPages(server.rest(), live, to); pages.hasNext(); ) {
                for (ObjectPages.Listed listed : pages.next()) {
                    if (listed.object() == null) {
                        // If the conversion is down or hangs, every later object would fail too, and as slowly.
                        found.add(unreadable(listed.key(), listed.failure()));
                        return found;
                    }
                    omissionIn(listed.object())
                            .flatMap(seen -> confirmed(listed.key()))
                            .ifPresent(found::add);
                    if (found.size() == MOST_NAMED) {
                        return found;
                    }
                }
            }
        } catch (IllegalStateException e) {
            found.add(unreadable("the list", Text.of(e)));
        }
        return found;
    }

    /** A list may come from the server's cache, which keeps what a function that has since been mended made. */
    private Optional<Obstacle> confirmed(Key key) {
        try {
            return server.find(CrdServer.path(live, to, key.namespace()) + "/" + key.name())
                    .flatMap(this::omissionIn)
                    .map(omission -> new Obstacle(
                            key + " would not be whole in " + to + ": " + omission.cause() + "; " + omission.remedy(),
                            true));
        } catch (ApiException e) {
            return Optional.of(unreadable(key, Text.of(e)));
        }
    }

    private Optional<Omission> omissionIn(JsonNode object) {
        return Omission.of(object).filter(omission -> !omission.wholeIn().equals(to));
    }

    private Obstacle unreadable(Object what, String failure) {
        return new Obstacle("Reading " + what + " as " + to + " fails: " + failure, false);
    }
}
