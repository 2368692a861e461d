package dev.watchkeeper.client.internal;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Owner;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.transport.Kind;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Whose an object is. Applies, triggers, {@code related}, pruning and cleanups all ask here.
 *
 * @param owner what controls it, if anything does
 * @param rival another controller or field manager that holds it; empty if there is none
 * @param otherSites the other names of its cluster under which we hold it
 */
public record Ownership(Verdict verdict, Target.@Nullable Id owner, String rival, Set<String> otherSites) {
    public enum Verdict {
        OURS,
        /** This controller made it for an earlier object of the owner's name, as before a restore. */
        PREDECESSORS,
        /** Another controller made it for the same owner. */
        SIBLINGS,
        /** Another object controls it, perhaps one of the owner's name in another cluster. */
        ANOTHERS,
        /** Nothing controls it, and this controller has written it. */
        ORPHANED,
        NOBODYS,
        /** It is the owner's and has no mark, and a cache does not keep who made it. A live state tells. */
        UNKNOWN
    }

    public static Ownership of(Claimant we, Kind<?> kind, Observed object) {
        Metadata metadata = object.metadata();
        Snapshot<?> self = we.owner();
        Map<String, String> annotations = object.annotations();
        OwnerMark mark = OwnerMark.among(annotations);
        Owner reference = controllerOf(metadata);
        Target.Id owner =
                reference != null ? named(reference, self, metadata) : markedOwner(kind, metadata, annotations);
        String uid = reference != null ? reference.uid() : metadata.labels().getOrDefault(OwnerMark.LABEL, "");
        boolean same = owner != null && uid.equals(self.uid());
        if (metadata.uid().equals(self.uid())
                || (owner != null && !same && !isPredecessor(we, owner, reference == null ? mark : null))) {
            return new Ownership(Verdict.ANOTHERS, owner, "", Set.of());
        }
        boolean copy = mark != null
                && !mark.child().equals(Target.Id.of(kind, metadata.key()).toString());
        if (owner == null || copy) {
            boolean written = (mark != null && !copy && we.wasNamed(mark.controller()))
                    || requireNonNullElse(object.managedFields(), ManagedFields.NONE)
                            .hasEntryOf(we::wasNamed);
            return new Ownership(written ? Verdict.ORPHANED : Verdict.NOBODYS, owner, "", Set.of());
        }
        Verdict verdict = same ? Verdict.OURS : Verdict.PREDECESSORS;
        if (mark == null) {
            return byFieldManagers(we, object, verdict, owner, reference);
        }
        return we.wasNamed(mark.controller())
                ? new Ownership(
                        verdict,
                        owner,
                        "",
                        mark.sites().stream()
                                .filter(site -> !site.equals(we.site())
                                        && (site.equals(Claimant.HOME)
                                                || we.isSite().test(site)))
                                .collect(Collectors.toSet()))
                : new Ownership(Verdict.SIBLINGS, owner, mark.controller(), Set.of());
    }

    /**
     * The owner that a child elsewhere names. A copy names none, and neither does an object that a reference controls.
     */
    public static Target.@Nullable Id markedOwner(Kind<?> kind, Metadata object, Map<String, String> annotations) {
        OwnerMark mark = OwnerMark.among(annotations);
        String[] parts = annotations.getOrDefault(OwnerMark.OWNER, "").split("/", -1);
        return parts.length == 4
                        && object.labels().containsKey(OwnerMark.LABEL)
                        && (mark == null
                                || mark.child()
                                        .equals(Target.Id.of(kind, object.key()).toString()))
                ? new Target.Id(parts[0], parts[1], new Key(parts[2], parts[3]))
                : null;
    }

    static @Nullable Owner controllerOf(Metadata object) {
        return object.owners().stream().filter(Owner::controller).findFirst().orElse(null);
    }

    private static Target.Id named(Owner reference, Snapshot<?> self, Metadata child) {
        String group = reference
                .apiVersion()
                .substring(0, Math.max(0, reference.apiVersion().indexOf('/')));
        return new Target.Id(
                group,
                reference.kind(),
                new Key(self.namespace().isEmpty() ? "" : child.key().namespace(), reference.name()));
    }

    /** Unless a mark names a home, the owner was in the child's own cluster, or that is not known. */
    private static boolean isPredecessor(Claimant we, Target.Id owner, @Nullable OwnerMark mark) {
        return owner.equals(Target.Id.of(we.owner().kind(), we.owner().key()))
                && ((mark == null || mark.home().isEmpty())
                        ? we.isAtHome()
                        : mark.home().equals(we.homeId().get()));
    }

    /**
     * Without a mark, the maker is whoever holds the field that names the owner. A label that a stranger has set
     * without an apply is no sign of a rival: a restore from a backup leaves it so.
     */
    private static Ownership byFieldManagers(
            Claimant we, Observed object, Verdict verdict, Target.Id owner, @Nullable Owner reference) {
        Map<String, Boolean> holders = requireNonNullElse(object.managedFields(), ManagedFields.NONE)
                .holders(reference == null ? null : reference.uid());
        boolean ours = holders.keySet().removeIf(we::wasNamed);
        String applier =
                holders.keySet().stream().filter(holders::get).findFirst().orElse("");
        if (ours || !applier.isEmpty()) {
            return new Ownership(ours ? verdict : Verdict.SIBLINGS, owner, applier, Set.of());
        }
        String updater =
                reference == null ? "" : holders.keySet().stream().findFirst().orElse("");
        return new Ownership(object.isLive() ? verdict : Verdict.UNKNOWN, owner, updater, Set.of());
    }

    public boolean isOurs() {
        return verdict == Verdict.OURS || verdict == Verdict.PREDECESSORS;
    }

    /** Whether it is ours as far as a cache can tell. */
    public boolean mayBeOurs() {
        return isOurs() || verdict == Verdict.UNKNOWN;
    }
}
