package dev.watchkeeper.parts.internal.page;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.internal.ControllerView;
import dev.watchkeeper.controller.internal.reconcile.ReconcileRecord;
import dev.watchkeeper.parts.internal.findings.Activity;
import dev.watchkeeper.transport.Kind;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Finds objects as people name them: {@code web}, {@code WEB}, {@code shop/web}, {@code widget/web} or
 * {@code widget/shop/web}.
 */
final class ObjectSearch {
    record Match(Activity activity, Key key) {}

    private final Collection<Activity> activities;
    private final String name;
    private final Lookups lookups;
    private String doubt = "";

    /**
     * {@code kind} is a kind, its plural, its short name or a controller's name. If it is empty, the text may begin
     * with one.
     */
    ObjectSearch(Collection<Activity> all, Lookups lookups, String kind, String text) {
        this.lookups = lookups;
        String typed = text.strip();
        String[] parts = typed.split("[/ ]", 2);
        boolean prefixed = kind.isEmpty()
                && parts.length == 2
                && all.stream().anyMatch(each -> handles(each.controller, parts[0]))
                && all.stream()
                        .allMatch(each ->
                                keys(each, key -> isNamed(key, typed)).findAny().isEmpty());
        activities = all.stream()
                .filter(each -> prefixed
                        ? handles(each.controller, parts[0])
                        : kind.isEmpty() || handles(each.controller, kind))
                .toList();
        name = prefixed ? parts[1] : typed;
    }

    Collection<Activity> activities() {
        return activities;
    }

    /**
     * The objects with that whole name: those that are cached, those that are gone and remembered, or else those of
     * other replicas.
     */
    List<Match> named() {
        List<Match> here = namedHere();
        String[] parts = ("/" + name.toLowerCase(Locale.ROOT)).split("/", -1);
        return !here.isEmpty() || !name.matches("([\\w-]{1,63}/)?[\\w.:-]{1,253}")
                ? here
                : activities.stream()
                        .flatMap(activity ->
                                elsewhere(activity, parts[parts.length - 2], parts[parts.length - 1]).stream()
                                        .map(key -> new Match(activity, key)))
                        .toList();
    }

    private List<Match> namedHere() {
        return name.isEmpty()
                ? List.of()
                : activities.stream()
                        .flatMap(activity ->
                                keys(activity, key -> isNamed(key, name)).map(key -> new Match(activity, key)))
                        .toList();
    }

    private List<Key> elsewhere(Activity activity, String namespace, String name) {
        try {
            return doubt.isEmpty()
                    ? ControllerFacts.of(activity.controller).keysElsewhere(lookups, namespace, name)
                    : List.of();
        } catch (Lookups.Unanswered e) {
            doubt = "It is not known whether another replica has it, as " + e.getMessage() + ".";
            return List.of();
        }
    }

    /** Why {@link #named} may have missed an object; usually empty. */
    String doubt() {
        return doubt;
    }

    /** A whole name finds that object alone. Anything else is a part of a key. */
    Predicate<Key> filter() {
        String part = name.toLowerCase(Locale.ROOT);
        return namedHere().isEmpty()
                ? key -> part.isEmpty()
                        || key.toString().toLowerCase(Locale.ROOT).contains(part)
                : key -> isNamed(key, name);
    }

    private static boolean isNamed(Key key, String text) {
        return key.name().equalsIgnoreCase(text)
                || (text.length() == key.namespace().length() + 1 + key.name().length()
                        && key.toString().equalsIgnoreCase(text));
    }

    private static Stream<Key> keys(Activity activity, Predicate<Key> wanted) {
        return Stream.concat(
                        activity.controller.keys(wanted).stream(),
                        activity.reports(wanted).stream().map(ReconcileRecord::key))
                .distinct()
                .sorted();
    }

    private static boolean handles(ControllerView<?> controller, String typed) {
        Kind<?> kind = controller.kind();
        return controller.name().equalsIgnoreCase(typed)
                || ControllerFacts.of(controller)
                        .kindNames()
                        .anyMatch(name ->
                                name.equalsIgnoreCase(typed) || (name + "." + kind.group()).equalsIgnoreCase(typed));
    }
}
