package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.testkit.internal.schema.Edit;
import dev.watchkeeper.testkit.internal.schema.SpecEdits;
import dev.watchkeeper.transport.ApiException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Finds the parts of a group of edits that the server and the operator take, and a value for each field that is left.
 */
final class Admission {
    private final Specs specs;
    private final Judge judge;
    private final SpecEdits edits;
    private final Ledger ledger;

    /** Embedded values that the operator hands on, and that the server then refuses. */
    private final List<List<Edit>> handedOn = new ArrayList<>();

    /** The fields of which no value has been taken by itself. */
    private final Set<String> refused = new LinkedHashSet<>();

    private int faulty;

    Admission(Specs specs, SpecEdits edits, Ledger ledger) {
        this.specs = specs;
        this.edits = edits;
        this.ledger = ledger;
        judge = specs.judge;
    }

    List<List<Edit>> handedOn() {
        return handedOn;
    }

    Set<String> refused() {
        return refused;
    }

    /** A field's edits to a plain value, the likeliest first. */
    List<Edit> valuesOf(String field) {
        return edits.byField().getOrDefault(field, List.of()).stream()
                .filter(edit -> edit.sort() != Edit.Sort.HOSTILE)
                .toList();
    }

    boolean takes(List<Edit> group) {
        if (judge.trials.refusalOf(specs.with(group)).isPresent()) {
            return false;
        }
        judge.check(specs.fresh(group));
        return isGood(specs.fresh(group), group);
    }

    private boolean isGood(Moment fresh, List<Edit> group) {
        return specs.isTaken(fresh, group) && !judge.isFaulty(fresh);
    }

    List<List<Edit>> admit(List<Edit> group) {
        Optional<ApiException> invalid = judge.trials.refusalOf(specs.with(group));
        if (invalid.isPresent()) {
            return group.size() == 1
                    ? another(group.get(0))
                    : admitParts(group, Landings.refusedBy(List.of(invalid.get()), group));
        }
        Moment fresh = specs.fresh(group);
        if (isGood(fresh, group)) {
            return List.of(group);
        }
        if (judge.isFaulty(fresh)) {
            return admitAroundBug(group, fresh);
        }
        List<ApiException> refusals = fresh.isReached() ? fresh.log().refusals() : List.of();
        List<Edit> suspects = !refusals.isEmpty() || !fresh.isReached()
                ? Landings.refusedBy(refusals, group)
                : Landings.quotedIn(specs.words(fresh), group);
        if (!refusals.isEmpty()
                && group.stream().allMatch(Edit::isEmbedded)
                && (group.size() == 1 || (suspects.size() == group.size() && Groups.units(group) == 1))) {
            handedOn.add(group);
            return List.of();
        }
        return group.size() == 1 ? another(group.get(0)) : admitParts(group, suspects);
    }

    /** The failure is reported for the smallest group that shows it. */
    private List<List<Edit>> admitAroundBug(List<Edit> group, Moment fresh) {
        boolean known = RunChecks.of(fresh, judge.setup).keySet().stream().allMatch(judge.verdict::hasReported);
        int before = faulty;
        boolean smallest = group.size() == 1 || (known && Groups.units(group) == 1);
        List<List<Edit>> parts = smallest ? List.of() : admitParts(group, List.of());
        if (faulty == before) {
            judge.check(fresh);
            faulty++;
            group.stream().filter(any -> smallest).forEach(ledger::settled);
        }
        return parts;
    }

    private List<List<Edit>> admitParts(List<Edit> group, List<Edit> suspects) {
        List<List<Edit>> taken = new ArrayList<>();
        Groups.split(group, suspects).forEach(part -> taken.addAll(admit(part)));
        // Each group costs runs later on, so those that go together are joined again.
        List<Edit> all = taken.stream().flatMap(List::stream).toList();
        return taken.size() > 2 && takes(all) ? List.of(all) : taken;
    }

    private List<List<Edit>> another(Edit edit) {
        Optional<Edit> next = valuesOf(edit.field()).stream()
                .filter(other -> other.rank() > edit.rank())
                .findFirst();
        if (next.isEmpty()) {
            refused.add(edit.field());
        }
        return next.map(other -> admit(List.of(other))).orElse(List.of());
    }
}
