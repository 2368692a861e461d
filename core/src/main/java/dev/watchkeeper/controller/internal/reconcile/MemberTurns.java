package dev.watchkeeper.controller.internal.reconcile;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controller.internal.member.MemberContext;
import dev.watchkeeper.controller.internal.member.MemberLinks;
import dev.watchkeeper.controller.internal.member.Site;
import dev.watchkeeper.controller.internal.member.SiteContext;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CopyOnWriteArraySet;

/**
 * One reconcile's turns in the member clusters. What they ask to prune waits, as at home, until the reconcile is done.
 */
final class MemberTurns<T extends HasMetadata> {
    private final SiteContext<T> home;
    private final Snapshot<T> owner;
    private final MemberLinks<T> members;
    private final ObjectStates.State state;
    private final Attempt attempt;

    /** By member. */
    private final Map<String, Set<Kind<?>>> toPrune = new ConcurrentSkipListMap<>();

    /** A turn that has failed has not come to all its children, even if the reconciler goes on. */
    private final Set<String> failed = ConcurrentHashMap.newKeySet();

    MemberTurns(
            SiteContext<T> home, Snapshot<T> owner, MemberLinks<T> members, ObjectStates.State state, Attempt attempt) {
        this.home = home;
        this.owner = owner;
        this.members = members;
        this.state = state;
        this.attempt = attempt;
    }

    void forEach(boolean atOnce, Action<MemberContext<T>> action) throws Exception {
        members.forEach(owner.key(), members.namesFor(owner), atOnce, noted(action));
    }

    void enter(String member, Action<MemberContext<T>> action) throws Exception {
        members.enter(owner, member, noted(action));
    }

    private Action<Site<T>> noted(Action<MemberContext<T>> action) {
        return site -> {
            boolean completed = false;
            try {
                there(site, turn -> {
                    action.run(turn);
                    turn.followNoOthers();
                    toPrune.computeIfAbsent(site.name(), unused -> new CopyOnWriteArraySet<>())
                            .addAll(turn.kindsToPrune());
                    turn.trimMemory();
                });
                completed = true;
            } finally {
                if (!completed) {
                    failed.add(site.name());
                }
            }
        };
    }

    private void there(Site<T> site, Action<MemberContext<T>> action) throws Exception {
        new MemberContext<>(site, home, state.writesIn(site.name(), members.names()))
                .run(attempt.claim.takenOverAt(), action);
    }

    void pruneNow() throws Exception {
        toPrune.entrySet().removeIf(each -> each.getValue().isEmpty() || failed.contains(each.getKey()));
        if (!toPrune.isEmpty()) {
            members.forEach(
                    owner.key(),
                    toPrune.keySet(),
                    toPrune.size() > 1,
                    site -> there(site, turn -> {
                        requireNonNull(toPrune.get(site.name())).forEach(turn::prune);
                        turn.pruneNow();
                    }));
        }
    }
}
