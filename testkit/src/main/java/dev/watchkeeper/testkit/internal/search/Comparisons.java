package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.testkit.internal.run.State;
import dev.watchkeeper.testkit.internal.run.Step;
import io.fabric8.kubernetes.api.model.Quantity;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tools.jackson.databind.node.ObjectNode;

/** The ways in which two states are compared, each without what may rightly differ. */
final class Comparisons {
    /** A digest of the spec changes with every field, read or not. */
    private static final Pattern DIGEST =
            Pattern.compile("(?i).*/(annotations|labels|status)/.*(hash|checksum|digest)[^ ]*");

    private final Noise noise;
    private final Set<ObjectNode> reconciled;

    Comparisons(Noise noise, Set<ObjectNode> reconciled) {
        this.reconciled = reconciled;
        this.noise = noise;
    }

    /**
     * For two runs in which the operator has seen the same. An owner's spec is left out, as an operator may write it
     * back with defaults or in another notation.
     */
    List<Difference> endStates(State expected, State found) {
        return Difference.between(noise.comparable(expected), noise.comparable(found)).stream()
                .filter(each ->
                        reconciled.stream().noneMatch(owner -> each.key().startsWith(Step.titleOf(owner) + " /spec/")))
                .toList();
    }

    /**
     * For two ways to one spec. A Job, the time of a restart, the claim of a former replica and the IP families that
     * the server keeps on a Service say which way was taken, and not where it has led. So does the size in a claim
     * template, which cannot change; the claims' own sizes count.
     */
    List<Difference> endsOfTwoWays(State expected, State found) {
        return endStates(expected, found).stream()
                .filter(each -> !each.key().matches("Job \\S+ |Service \\S+ /spec/ipFamil.*")
                        && !each.key().matches("StatefulSet \\S+ /spec/volumeClaimTemplates/\\d+" + State.SIZE)
                        && !isTimeOnOneSide(each)
                        && !(each.key().endsWith(" ") && isKeptClaim(each.thing(), expected, found)))
                .toList();
    }

    private static boolean isTimeOnOneSide(Difference difference) {
        return (difference.expected() == null || difference.found() == null)
                && difference.key().matches(".*/(annotations|status)/.*")
                && State.TIME.equals(difference.expected() == null ? difference.found() : difference.expected());
    }

    /** Kubernetes keeps the claims of a StatefulSet unless someone deletes them. */
    private static boolean isKeptClaim(String title, State one, State other) {
        return Stream.of(one, other)
                        .flatMap(Comparisons::claims)
                        .anyMatch(claim -> claim.provided() && claim.title().equals(title))
                && Stream.of(one, other)
                        .map(state -> state.histories().get(title))
                        .noneMatch(history -> history != null && history.deleted() > 0);
    }

    /** What is there after a deletion, and was not before the owner. */
    List<Difference> leftOver(State before, State after) {
        return endsOfTwoWays(before, after).stream()
                .filter(each -> each.found() != null)
                .toList();
    }

    /** How two states differ in what the operator has done, as opposed to what its user has written. */
    List<Difference> effects(State one, State other, Set<ObjectNode> owners) {
        Set<String> titles = owners.stream().map(Step::titleOf).collect(Collectors.toSet());
        return endStates(one, other).stream()
                .filter(each -> !(titles.contains(each.thing())
                        && isSpec(each.key().substring(each.thing().length() + 1))))
                .filter(each -> !DIGEST.matcher(each.key()).matches()
                        && !(isCopy(each.key(), String.valueOf(each.expected()))
                                && isCopy(each.key(), String.valueOf(each.found()))))
                .toList();
    }

    static boolean isSpec(String path) {
        return path.matches("/(spec|data)(/.*)?");
    }

    /** Whether a field holds the JSON of what was last applied, which repeats fields without acting on them. */
    static boolean isCopy(String path, String value) {
        return value.startsWith("{") && path.matches("(?i).*/(annotations|status)/.*(applied|spec|last).*");
    }

    /** Whether some claim is larger in {@code after}. It can never shrink again. */
    static boolean hasGrown(State before, State after) {
        return claims(after)
                .anyMatch(now -> claims(before)
                        .anyMatch(old ->
                                old.title().equals(now.title()) && sizeOf(now).compareTo(sizeOf(old)) > 0));
    }

    private static Stream<State.Thing> claims(State state) {
        return state.things().stream().filter(thing -> thing.kind().equals("PersistentVolumeClaim"));
    }

    private static Quantity sizeOf(State.Thing claim) {
        return new Quantity(claim.source().at(State.SIZE).asString("0"));
    }

    /** The passwords and the like that have been made anew, by their keys. */
    List<String> renewed(State before, State after) {
        List<String> keys = new ArrayList<>();
        for (State.Thing old : before.things()) {
            after.things().stream()
                    .filter(thing ->
                            thing.kind().equals("Secret") && thing.title().equals(old.title()))
                    .forEach(now -> old.fields().forEach((path, value) -> {
                        String next = now.fields().getOrDefault(path, value);
                        if (noise.isGenerated(old.title(), path)
                                && !next.equals(value)
                                && IntStream.rangeClosed(0, value.length() - 12)
                                        .noneMatch(i -> next.contains(value.substring(i, i + 12)))) {
                            keys.add(old.title() + " " + path);
                        }
                    }));
        }
        return keys;
    }
}
