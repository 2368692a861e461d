package dev.watchkeeper.simulation.internal.controllers;

import dev.watchkeeper.cache.Key;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import tools.jackson.databind.JsonNode;

/** One installation of the operator: its home cluster, its members, and what it has done outside. */
final class Hub {
    static final String SELECTED = "selected";
    static final String PAUSED = "simulated.example/paused";

    enum Sort {
        APPLIED,
        ENSURED,
        REPLACED
    }

    /** A child's place. {@code site} is empty at home. */
    record Child(Server server, String site, Key key, Sort sort) {}

    Server home;
    final Set<Feature> features;
    final Map<String, Server> members = new TreeMap<>();
    SharedStore store = new SharedStore();
    final Outside outside;

    /** By an owner's UID, the version of the settings that its last reconcile read. */
    final Map<String, String> settingsSeen = new TreeMap<>();

    /** The UIDs that {@code onDeleted} has yet to hear of. */
    final Set<String> owed = new TreeSet<>();

    int writes;

    Hub(Server home, Set<Feature> features, Outside outside) {
        this.outside = outside;
        this.home = home;
        this.features = features;
    }

    boolean has(Feature feature) {
        return features.contains(feature);
    }

    boolean sweeps() {
        return has(Feature.SWEEP) || has(Feature.CREDENTIALS);
    }

    List<String> controllers() {
        return has(Feature.TWO_CONTROLLERS) ? List.of("first", "second") : List.of("first");
    }

    /** What each child holds as its data, by which the referee knows who made it. */
    String maker(String controller, Key owner) {
        return home + " " + controller + " " + owner;
    }

    /**
     * The children that a controller wants for an owner. The first slot has one name in all members, and for all hubs.
     */
    List<Child> wanted(String controller, Key owner, int slots) {
        List<Child> children = new ArrayList<>();
        for (int slot = 0; slot < 2; slot++) {
            String name = String.join("-", owner.namespace(), owner.name(), controller, Integer.toString(slot));
            if ((slots & (1 << slot)) != 0) {
                if (has(Feature.BESIDE)) {
                    children.add(new Child(home, "", new Key(owner.namespace(), name), Sort.APPLIED));
                }
                if (has(Feature.ELSEWHERE)) {
                    children.add(new Child(home, "", new Key(slot == 0 ? "far" : "near", name), Sort.APPLIED));
                }
                for (Map.Entry<String, Server> member : members.entrySet()) {
                    children.add(new Child(
                            member.getValue(),
                            member.getKey(),
                            new Key("far", slot == 0 ? name : name + "-" + home + "-" + member.getKey()),
                            Sort.APPLIED));
                }
            }
        }
        if (controller.equals("first") && has(Feature.ENSURE)) {
            children.add(new Child(home, "", new Key(owner.namespace(), owner.name() + "-password"), Sort.ENSURED));
        }
        if (controller.equals("first") && has(Feature.REPLACING)) {
            children.add(new Child(home, "", new Key(owner.namespace(), owner.name() + "-immutable"), Sort.REPLACED));
        }
        return children;
    }

    List<Child> wanted(String controller, JsonNode owner) {
        return wanted(controller, Server.key(owner), owner.at("/spec/slots").asInt());
    }

    boolean isPaused(JsonNode owner) {
        return has(Feature.PAUSE) && owner.at("/metadata/annotations").has(PAUSED);
    }

    boolean isSelected(JsonNode owner) {
        return !has(Feature.SELECTOR) || owner.at("/metadata/labels").has(SELECTED);
    }
}
