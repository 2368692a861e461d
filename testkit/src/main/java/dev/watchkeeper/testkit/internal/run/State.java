package dev.watchkeeper.testkit.internal.run;

import dev.watchkeeper.runtime.internal.Trouble;
import java.util.List;
import java.util.Map;
import java.util.Set;
import tools.jackson.databind.JsonNode;

/**
 * A run at rest: its objects, files and outside state, without what the server makes up.
 *
 * @param troubles what its controllers are failing at or waiting for
 * @param histories by each thing's title
 */
public record State(List<Thing> things, List<Trouble> troubles, Map<String, History> histories) {
    public static final String NAMESPACE = "<namespace>";
    public static final String TIME = "<time>";

    /** Of a claim. */
    public static final String SIZE = "/spec/resources/requests/storage";

    /**
     * An object, a file, or an entry of the outside state.
     *
     * @param fields by JSON pointer
     * @param source the object as it is stored; missing for the others
     * @param provided whether the cluster has made it for a workload: a Pod or a claim, of which little is compared
     */
    public record Thing(String kind, String name, Map<String, String> fields, JsonNode source, boolean provided) {
        public String title() {
            return kind + " " + name;
        }
    }

    /**
     * What has happened to the things of one name so far.
     *
     * @param rolls how often a Pod template has changed
     * @param values all that each field has held
     */
    public record History(int made, int deleted, int rolls, Map<String, Set<String>> values) {}

    /** Whether every reconcile has come to its end. */
    public boolean isDone() {
        return troubles.stream().allMatch(trouble -> trouble.sort() == Trouble.Sort.PAUSED);
    }
}
