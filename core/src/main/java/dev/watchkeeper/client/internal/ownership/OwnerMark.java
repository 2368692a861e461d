package dev.watchkeeper.client.internal.ownership;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * The annotation that says who made a child. It names the child too, so a copy's mark gives itself away.
 *
 * <p>A second annotation names the owner, which a restore keeps. Where Kubernetes allows no reference, a label holds
 * the owner's UID. All three are stored on users' objects, so their form is fixed.
 *
 * @param home the id of the owner's cluster; empty if the child was made at home alone
 * @param sites the names under which its cluster was reached
 */
public record OwnerMark(String controller, String home, Set<String> sites, String child) {
    /** Holds the owner's UID. */
    public static final String LABEL = "watchkeeper.dev/owner-uid";

    /** The label's value on a child that may have been orphaned. It is no owner's to delete, and is still reported. */
    public static final String SPARED = "spared";

    /** Holds the owner's {@link Target.Id}. */
    public static final String OWNER = "watchkeeper.dev/owner";

    public static final String MARK = "watchkeeper.dev/mark";
    private static final Pattern FORM = Pattern.compile("(?s)controller=(\\S+)(?: home=(\\S+) in=(\\S+))? child=(.*)");

    static @Nullable OwnerMark among(Map<String, String> annotations) {
        Matcher form = FORM.matcher(annotations.getOrDefault(MARK, ""));
        return !form.matches()
                ? null
                : new OwnerMark(
                        form.group(1),
                        requireNonNullElse(form.group(2), ""),
                        Set.copyOf(List.of(
                                requireNonNullElse(form.group(3), Claimant.HOME).split(",", -1))),
                        form.group(4));
    }

    public void addTo(ObjectNode body) {
        String where = home.isEmpty() ? "" : " home=" + home + " in=" + String.join(",", new TreeSet<>(sites));
        body.withObject("/metadata/annotations").put(MARK, "controller=" + controller + where + " child=" + child);
    }

    public static void addOwner(ObjectNode body, Snapshot<?> owner) {
        body.withObject("/metadata/annotations")
                .put(OWNER, Target.Id.of(owner.kind(), owner.key()).toString());
    }

    public static Target.@Nullable Id madeFor(Map<String, String> annotations) {
        return Target.Id.parse(annotations.getOrDefault(OWNER, ""));
    }

    /** Whether the child was made for an object of this one's kind and name. */
    public static boolean namesOwner(Map<String, String> annotations, Snapshot<?> owner) {
        return Target.Id.of(owner.kind(), owner.key()).toString().equals(annotations.get(OWNER));
    }

    /** Copies the label and the annotations, as far as one object has them, into another. */
    public static void copy(JsonNode from, ObjectNode to) {
        Map.of(LABEL, "/metadata/labels", OWNER, "/metadata/annotations", MARK, "/metadata/annotations")
                .forEach((name, map) -> {
                    if (from.at(map).has(name)) {
                        to.withObject(map).set(name, from.at(map).get(name));
                    }
                });
    }

    /** An apply would remove those that it leaves out. */
    public static void keepIn(ObjectNode body, Observed child) {
        Map<String, String> annotations = child.annotations();
        Stream.of(MARK, OWNER)
                .filter(annotations::containsKey)
                .forEach(name -> body.withObject("/metadata/annotations").put(name, annotations.get(name)));
    }

    /** The other names of its cluster under which we still hold the child. */
    Set<String> otherSites(Claimant we) {
        return sites.stream()
                .filter(site -> !site.equals(we.site())
                        && (site.equals(Claimant.HOME) || we.isSite().test(site)))
                .collect(Collectors.toSet());
    }

    /** The same for an object that may have no mark. */
    public static Set<String> otherSites(Claimant we, Observed child) {
        OwnerMark mark = among(child.annotations());
        return mark == null ? Set.of() : mark.otherSites(we);
    }

    /** Whether the object's owner is in this cluster, as far as its mark tells. */
    public static boolean isFrom(Map<String, String> annotations, Supplier<String> homeId) {
        OwnerMark mark = among(annotations);
        return mark == null || mark.home.isEmpty() || mark.home.equals(homeId.get());
    }

    public static boolean names(Map<String, String> annotations, String site) {
        OwnerMark mark = among(annotations);
        return mark != null && mark.sites.contains(site);
    }

    /**
     * A merge patch that lets a child go, to the other sites that hold it or altogether. An orphan keeps its mark, and
     * so can come back.
     */
    public static ObjectNode removal(Map<String, String> annotations, String resourceVersion, Set<String> leftTo) {
        ObjectNode patch = Json.object();
        OwnerMark mark = among(annotations);
        if (mark != null && !leftTo.isEmpty()) {
            new OwnerMark(mark.controller, mark.home, leftTo, mark.child).addTo(patch);
        } else {
            patch.withObject("/metadata/labels").putNull(LABEL);
        }
        patch.withObject("/metadata").put("resourceVersion", resourceVersion);
        return patch;
    }
}
