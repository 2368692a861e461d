package dev.watchkeeper.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.internal.reconcile.Attempt;
import dev.watchkeeper.controller.internal.reconcile.ControllerKernel;
import dev.watchkeeper.controller.internal.reconcile.ObjectStates;
import dev.watchkeeper.controller.internal.reconcile.Part;
import dev.watchkeeper.controller.internal.reconcile.Turn;
import dev.watchkeeper.controller.internal.site.HomeSite;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.parts.internal.background.BackgroundWork;
import dev.watchkeeper.parts.internal.children.DeletionPolicies;
import dev.watchkeeper.parts.internal.children.Leftovers;
import dev.watchkeeper.parts.internal.children.Pruning;
import dev.watchkeeper.parts.internal.deleted.Tombstones;
import dev.watchkeeper.parts.internal.elsewhere.ChildrenElsewhere;
import dev.watchkeeper.parts.internal.elsewhere.Witnesses;
import dev.watchkeeper.parts.internal.evidence.OwnerLeases;
import dev.watchkeeper.parts.internal.finalizer.Finalization;
import dev.watchkeeper.parts.internal.finalizer.Unselected;
import dev.watchkeeper.parts.internal.identity.StableUids;
import dev.watchkeeper.parts.internal.member.MemberLinks;
import dev.watchkeeper.parts.internal.member.MemberRoster;
import dev.watchkeeper.parts.internal.member.MemberSet;
import dev.watchkeeper.parts.internal.member.MemberTurns;
import dev.watchkeeper.parts.internal.pause.Pause;
import dev.watchkeeper.parts.internal.plan.Omissions;
import dev.watchkeeper.parts.internal.poll.ObjectPoll;
import dev.watchkeeper.parts.internal.poll.SharedPoll;
import dev.watchkeeper.parts.internal.reference.References;
import dev.watchkeeper.parts.internal.status.Statuses;
import dev.watchkeeper.parts.internal.sweep.Receipts;
import dev.watchkeeper.parts.internal.sweep.Sweeps;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Makes the parts that a controller has declared, and is the one place that knows their order. */
final class ControllerParts<T extends HasMetadata> {
    final ControllerKernel<T> kernel;
    private final ReconcileContext.Parts<T> offered;

    ControllerParts(Declaration<T> spec, ControllerServices services, MemberSet joined, Predicate<Key> stillRunning) {
        boolean acts = !services.isDryRun();
        var roster = new MemberRoster(spec, joined);
        kernel = new ControllerKernel<>(new HomeSite<>(spec, services, roster::includes), stillRunning);
        var policies = new DeletionPolicies<T>();
        var statuses = new Statuses<>(kernel, spec.reportsReady, spec.onFailure);
        var background = new BackgroundWork<T>(spec.name, services.scheduler(), services.secretReads(), kernel.queue);
        var references = new References<>(kernel.home, kernel.queue, kernel.periodic);
        MemberLinks<T> members =
                spec.inMembers.isEmpty() ? null : new MemberLinks<>(kernel, spec.inMembers, joined, roster);
        Pause<T> pause = spec.pausedBy == null ? null : new Pause<>(spec.pausedBy, spec.reportsReady);
        Predicate<Snapshot<T>> isPaused = object -> pause != null && pause.isOn(object);
        OwnerLeases<T> leases = acts && spec.keepsEvidence() ? new OwnerLeases<>(kernel) : null;
        Receipts<T> receipts = leases != null && spec.needsReceipts()
                ? new Receipts<>(kernel, leases, pause == null ? null : isPaused)
                : null;
        var stableUids = new StableUids<T>(owner -> receipts == null ? Optional.empty() : receipts.stableUidOf(owner));
        ChildrenElsewhere<T> elsewhere = leases != null && spec.hasChildrenElsewhere()
                ? new ChildrenElsewhere<>(
                        new Witnesses(spec, leases), policies, spec.inMembers.hasChildrenElsewhere() ? members : null)
                : null;
        offered = new ReconcileContext.Parts<>(
                kernel,
                statuses,
                background,
                references,
                stableUids,
                members,
                elsewhere == null ? turn -> policies.of(turn.owner) : elsewhere::policyOf);
        Function<String, InformerHandle<T>> widest = namespace -> kernel.primaries;

        // Each wraps the reconciles and cleanups of those after it.
        if (spec.finalizer != null) {
            List<Part<T>> observers = Stream.<@Nullable Part<T>>of(members, policies, leases, background)
                    .filter(Objects::nonNull)
                    .toList();
            var unselected =
                    new Unselected<>(kernel, spec.finalizer, change -> observers.forEach(part -> part.observe(change)));
            widest = unselected::widestFor;
            add(new Finalization<>(
                    spec.finalizer, unselected, isPaused, members == null ? object -> Map.of() : roster::changesFor));
        }
        add(acts ? null : new Omissions<>());
        add(statuses);
        add(receipts);
        add(pause);
        add(acts && spec.onDeleted != null ? new Tombstones<>(kernel, spec.onDeleted) : null);
        add(elsewhere);
        if (acts) {
            spec.polls.forEach(poll -> add(new SharedPoll<>(poll, kernel)));
            spec.objectPolls.forEach(poll -> add(new ObjectPoll<>(poll, kernel, this::turn)));
        }
        add(members == null ? null : MemberTurns.pruning(members));
        add(new Pruning<>());
        add(references);
        add(
                spec.sweeps.isEmpty() && spec.systems.isEmpty()
                        ? null
                        : new Sweeps<>(kernel, spec.sweeps, spec.systems, receipts));
        add(statuses.rightAfterCleanups());

        // These wrap nothing.
        add(leases);
        add(members);
        add(policies);
        add(background);
        add(spec.hasChildren() ? new Leftovers<>(kernel, isPaused, widest) : null);
        if (members != null) {
            joined.addListener(members);
        }
    }

    private void add(@Nullable Part<T> part) {
        if (part != null) {
            kernel.parts.add(part);
        }
    }

    Turn<T> turn(Attempt attempt, Snapshot<T> object, ObjectStates.State state) {
        return new ReconcileContext<>(offered, attempt, object, state);
    }
}
