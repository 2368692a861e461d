package dev.watchkeeper.workloads;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.apps.StatefulSet;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The claims that one template of a StatefulSet has for its replicas, and how they get to another size. */
final class Claims {
    /** No watch tells of a class that is made expandable, or of a quota that is raised. */
    private static final Duration AFTER_A_REFUSAL = Duration.ofMinutes(1);

    private final Context<?> context;
    private final List<PersistentVolumeClaim> claims;

    /** The owner is reconciled when one of them changes or appears. */
    Claims(Context<?> context, StatefulSet set, String template, int replicas) {
        this.context = context;
        Key key = StatefulSets.keyOf(context, set);
        int first = StatefulSets.firstOrdinal(set);
        claims = IntStream.range(first, first + Math.max(1, replicas))
                .mapToObj(ordinal -> new Key(key.namespace(), template + "-" + key.name() + "-" + ordinal))
                .flatMap(claim -> context.reference(PersistentVolumeClaim.class, claim).stream())
                .filter(claim -> !claim.isMarkedForDeletion())
                .toList();
    }

    /**
     * How far the claims have come.
     *
     * @param size what the template is to ask for
     */
    record Progress(Quantity size, Result result) {}

    static Quantity request(PersistentVolumeClaim claim) {
        return Optional.ofNullable(claim.getSpec())
                .map(spec -> spec.getResources())
                .map(resources -> resources.getRequests().get("storage"))
                .orElseThrow(() -> new TerminalException("the claim " + name(claim) + " asks for no storage"));
    }

    private static String name(PersistentVolumeClaim claim) {
        return claim.getMetadata().getName();
    }

    private static boolean isBound(PersistentVolumeClaim claim) {
        return claim.getStatus() != null && "Bound".equals(claim.getStatus().getPhase());
    }

    private static Quantity capacity(PersistentVolumeClaim claim) {
        return isBound(claim)
                ? claim.getStatus().getCapacity().getOrDefault("storage", request(claim))
                : request(claim);
    }

    private List<PersistentVolumeClaim> those(Predicate<PersistentVolumeClaim> condition) {
        return claims.stream().filter(condition).toList();
    }

    /** {@code before} is the size in the template that the server has, if it has one. */
    Progress resize(Quantity wanted, Optional<Quantity> before) {
        List<PersistentVolumeClaim> larger = those(claim -> request(claim).compareTo(wanted) > 0);
        // One claim that a person has grown, among several, is no request to shrink.
        boolean shrinks = larger.size() == claims.size()
                || before.filter(size -> size.compareTo(wanted) > 0).isPresent();
        for (PersistentVolumeClaim claim : larger) {
            if (shrinks && capacity(claim).compareTo(wanted) >= 0) {
                return refused(Result.waiting(
                        "ShrinkRefused",
                        "The claim " + name(claim) + " has " + request(claim) + ", and cannot shrink to " + wanted));
            }
        }
        // A growth that has not happened may be lowered, so that a typo can be undone.
        List<PersistentVolumeClaim> toChange =
                those(claim -> request(claim).compareTo(wanted) < 0 || (shrinks && larger.contains(claim)));
        Map<String, ?> patch =
                Map.of("spec", Map.of("resources", Map.of("requests", Map.of("storage", wanted.toString()))));
        try {
            List<PersistentVolumeClaim> bound =
                    toChange.stream().filter(Claims::isBound).toList();
            bound.forEach(claim -> context.dryRun().patch(claim, patch));
            bound.forEach(claim -> context.patch(claim, patch));
        } catch (ApiException e) {
            if ((e.code() != 403 && e.code() != 422) || Text.of(e).contains("cannot patch resource")) {
                throw e;
            }
            return refused(Result.waiting(
                    "ExpansionRefused", "The volumes cannot be given " + wanted + ": " + Text.of(e), AFTER_A_REFUSAL));
        }
        return new Progress(
                wanted,
                those(claim -> capacity(claim).compareTo(wanted) < 0).stream()
                        .findFirst()
                        .map(claim -> Result.waiting("VolumesGrowing", why(claim, wanted)))
                        .orElse(Result.done()));
    }

    /** The size is the claims' own, so that a refused one does not get in when the StatefulSet is made again. */
    private Progress refused(Result why) {
        return new Progress(
                claims.stream()
                        .map(Claims::request)
                        .min(Comparator.naturalOrder())
                        .orElseThrow(),
                why);
    }

    private static String why(PersistentVolumeClaim claim, Quantity wanted) {
        if (!isBound(claim)) {
            return "The claim " + name(claim) + " can grow to " + wanted + " once it is bound";
        }
        return "The claim " + name(claim) + " has " + capacity(claim) + " of " + wanted
                + claim.getStatus().getConditions().stream()
                        .filter(condition -> condition.getMessage() != null)
                        .map(condition -> ". " + condition.getType() + ": " + condition.getMessage())
                        .collect(Collectors.joining());
    }
}
