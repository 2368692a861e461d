package dev.watchkeeper.parts.internal.member;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.client.internal.write.WriteMemory;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controller.internal.reconcile.Outcome;
import dev.watchkeeper.controller.internal.reconcile.Part;
import dev.watchkeeper.controller.internal.reconcile.Turn;
import dev.watchkeeper.parts.internal.children.Pruning;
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
public final class MemberTurns<T extends HasMetadata> {
    /** What is remembered of an object's writes, by member. */
    private record Memories(Map<String, WriteMemory> byMember) {}

    private final Turn<T> home;
    private final MemberLinks<T> members;

    /** By member. */
    private final Map<String, Set<Kind<?>>> toPrune = new ConcurrentSkipListMap<>();

    /** A turn that has failed has not come to all its children, even if the reconciler goes on. */
    private final Set<String> failed = ConcurrentHashMap.newKeySet();

    private MemberTurns(Turn<T> home, MemberLinks<T> members) {
        this.home = home;
        this.members = members;
    }

    public static <T extends HasMetadata> MemberTurns<T> of(Turn<T> turn, MemberLinks<T> members) {
        return turn.attachments.<MemberTurns<T>>get(MemberTurns.class, () -> new MemberTurns<>(turn, members));
    }

    /** The part that prunes in the members. */
    public static <T extends HasMetadata> Part<T> pruning(MemberLinks<T> members) {
        return new Part<>() {
            @Override
            public Outcome reconcile(Turn<T> turn, Next<T> next) throws Exception {
                Outcome outcome = next.run(turn);
                if (outcome.isDone()) {
                    of(turn, members).pruneNow();
                }
                return outcome;
            }
        };
    }

    public void forEach(boolean atOnce, Action<MemberContext<T>> action) throws Exception {
        members.forEach(home.owner.key(), members.namesFor(home), atOnce, noted(action));
    }

    public void enter(String member, Action<MemberContext<T>> action) throws Exception {
        members.enter(home, member, noted(action));
    }

    private Action<MemberSite<T>> noted(Action<MemberContext<T>> action) {
        return site -> {
            boolean completed = false;
            try {
                there(site, turn -> {
                    try {
                        action.run(turn);
                    } finally {
                        site.references.followNoOthers(turn);
                    }
                    toPrune.computeIfAbsent(site.name(), unused -> new CopyOnWriteArraySet<>())
                            .addAll(Pruning.kindsOf(turn));
                    turn.memory.trim(turn.requests);
                });
                completed = true;
            } finally {
                if (!completed) {
                    failed.add(site.name());
                }
            }
        };
    }

    private void there(MemberSite<T> site, Action<MemberContext<T>> action) throws Exception {
        Map<String, WriteMemory> memories = home.state
                .get(Memories.class, () -> new Memories(new ConcurrentHashMap<>(2)))
                .byMember();
        if (memories.size() > members.names().size()) {
            memories.keySet().retainAll(members.names());
        }
        new MemberContext<>(site, home, memories.computeIfAbsent(site.name(), unused -> new WriteMemory())).run(action);
    }

    private void pruneNow() throws Exception {
        toPrune.entrySet().removeIf(each -> each.getValue().isEmpty() || failed.contains(each.getKey()));
        if (!toPrune.isEmpty()) {
            members.forEach(
                    home.owner.key(),
                    toPrune.keySet(),
                    toPrune.size() > 1,
                    site -> there(site, turn -> Pruning.now(turn, requireNonNull(toPrune.get(site.name())))));
        }
    }
}
