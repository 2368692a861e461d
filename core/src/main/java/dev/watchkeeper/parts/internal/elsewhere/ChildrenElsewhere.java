package dev.watchkeeper.parts.internal.elsewhere;

import dev.watchkeeper.client.internal.deletion.DeletionPolicy;
import dev.watchkeeper.client.internal.deletion.Evidence;
import dev.watchkeeper.controller.internal.reconcile.Outcome;
import dev.watchkeeper.controller.internal.reconcile.Part;
import dev.watchkeeper.controller.internal.reconcile.Turn;
import dev.watchkeeper.parts.internal.children.Children;
import dev.watchkeeper.parts.internal.children.DeletionPolicies;
import dev.watchkeeper.parts.internal.member.MemberLinks;
import dev.watchkeeper.parts.internal.member.MemberTurns;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Keeps a witness for each owner. After its cleanup, the children elsewhere and in members are deleted or let go. */
public final class ChildrenElsewhere<T extends HasMetadata> implements Part<T> {
    private final Witnesses witnesses;
    private final DeletionPolicies<T> policies;
    private final @Nullable MemberLinks<T> members;

    /** {@code members} is null if it has no children there. */
    public ChildrenElsewhere(Witnesses witnesses, DeletionPolicies<T> policies, @Nullable MemberLinks<T> members) {
        this.witnesses = witnesses;
        this.policies = policies;
        this.members = members;
    }

    public DeletionPolicy policyOf(Turn<T> turn) {
        return witnesses.policyOf(turn.owner, policies.of(turn.owner), turn.client());
    }

    @Override
    public Outcome reconcile(Turn<T> turn, Next<T> next) throws Exception {
        witnesses.ensure(turn.owner, turn.attempt);
        return next.run(turn);
    }

    @Override
    public Outcome cleanUp(Turn<T> turn, Next<T> next) throws Exception {
        if (policyOf(turn) == DeletionPolicy.ORPHAN) {
            release(turn, DeletionPolicy.ORPHAN);
        }
        Outcome outcome = next.run(turn);
        if (!(outcome instanceof Outcome.CleanedUp)) {
            return outcome;
        }
        Evidence.CleanedUp evidence = release(turn, policyOf(turn));
        if (evidence.holds()) {
            witnesses.dismiss(turn.owner, turn.attempt);
        }
        return new Outcome.CleanedUp(evidence);
    }

    private Evidence.CleanedUp release(Turn<T> turn, DeletionPolicy policy) throws Exception {
        new Children<>(turn).release(policy);
        if (members == null) {
            return new Evidence.CleanedUp(Set.of(), Set.of());
        }
        Set<String> reached = ConcurrentHashMap.newKeySet();
        MemberTurns.of(turn, members).forEach(true, member -> {
            new Children<>(member).release(policy);
            reached.add(member.name());
        });
        return new Evidence.CleanedUp(members.namesFor(turn), reached);
    }
}
