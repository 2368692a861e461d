package dev.watchkeeper.client.internal.ownership;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Owner;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.state.ManagedFields;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.transport.Kind;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Whose an object is. Applies, triggers, {@code related}, replacements, pruning and cleanups all ask here. */
public enum Ownership {
    /** This controller made it for this owner, or was told to adopt it. */
    OURS,
    /** This controller made it for an earlier object of the owner's name, as before a restore. */
    PREDECESSORS,
    /** It is ours, and another name of its cluster or another controller holds it too. It goes only with its owner. */
    SHARED,
    /** Another controller made it for the same owner. */
    SIBLINGS,
    /** Another object controls it, perhaps one of the owner's name in another cluster. */
    ANOTHERS,
    /** This controller made it for an owner of this name, and nothing controls it now. */
    ORPHANED,
    NOBODYS,
    /** It is the owner's and has no mark, and a cache does not keep who made it. A live state tells. */
    UNKNOWN;

    public static Ownership of(Claimant we, Kind<?> kind, Observed object) {
        Metadata metadata = object.metadata();
        OwnerMark mark = OwnerMark.among(object.annotations());
        Owner reference = controllerOf(metadata);
        Target.Id owner = ownerOf(we, kind, object);
        String uid = reference != null ? reference.uid() : metadata.labels().getOrDefault(OwnerMark.LABEL, "");
        boolean same = uid.equals(we.owner().uid());
        if (metadata.uid().equals(we.owner().uid())
                || (owner != null && !same && !isPredecessor(we, owner, reference == null ? mark : null))) {
            return ANOTHERS;
        }
        Target.Id id = Target.Id.of(kind, metadata.key());
        if (mark != null && !mark.child().equals(id.toString())) {
            return NOBODYS;
        }

        if (owner == null) {
            return wasChild(we, id, object, mark) ? ORPHANED : NOBODYS;
        }
        Ownership ours = same ? OURS : PREDECESSORS;
        if (mark == null) {
            return byFieldManagers(we, object, ours);
        }
        return !we.wasNamed(mark.controller()) ? SIBLINGS : mark.otherSites(we).isEmpty() ? ours : SHARED;
    }

    /**
     * Marks of commit 17030bc do not say for which owner a child was made, and earlier children have none. Naming an
     * object's author as a former manager is leave to adopt it.
     */
    private static boolean wasChild(Claimant we, Target.Id id, Observed object, @Nullable OwnerMark mark) {
        if (mark != null) {
            return we.wasNamed(mark.controller())
                    && (OwnerMark.namesOwner(object.annotations(), we.owner())
                            || !object.annotations().containsKey(OwnerMark.OWNER));
        }
        if (we.hasMade().test(id, object.metadata().uid())) {
            return true;
        }
        ManagedFields fields = fieldsOf(object);
        Set<String> authors = fields.authors();
        return authors.stream().allMatch(we::wasNamed)
                && (authors.stream().anyMatch(we.formerManagers()::contains)
                        || (object.metadata().owners().isEmpty() && fields.hasAppliedAnOwner(we.controller())));
    }

    /** What controls an object, by a reference or by our label; null if nothing does. */
    public static Target.@Nullable Id ownerOf(Claimant we, Kind<?> kind, Observed object) {
        Owner reference = controllerOf(object.metadata());
        if (reference != null) {
            return named(reference, we.owner(), object.metadata());
        }
        return OwnerMark.SPARED.equals(object.metadata().labels().get(OwnerMark.LABEL))
                ? null
                : markedOwner(kind, object.metadata(), object.annotations());
    }

    /** For a message: the controller that made one of the {@link #SIBLINGS}. */
    public static String makerOf(Observed object) {
        OwnerMark mark = OwnerMark.among(object.annotations());
        return mark != null
                ? mark.controller()
                : holders(object).keySet().stream().findFirst().orElse("");
    }

    /** The owner that a child elsewhere names. A copy names none. */
    public static Target.@Nullable Id markedOwner(Kind<?> kind, Metadata object, Map<String, String> annotations) {
        OwnerMark mark = OwnerMark.among(annotations);
        return object.labels().containsKey(OwnerMark.LABEL)
                        && (mark == null
                                || mark.child()
                                        .equals(Target.Id.of(kind, object.key()).toString()))
                ? OwnerMark.madeFor(annotations)
                : null;
    }

    public static @Nullable Owner controllerOf(Metadata object) {
        return object.owners().stream().filter(Owner::controller).findFirst().orElse(null);
    }

    private static Target.Id named(Owner reference, Snapshot<?> self, Metadata child) {

        return new Target.Id(
                groupOf(reference),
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
     * Without a mark, the maker is whoever holds the field that names the owner. Any controller sets references. Only
     * this runtime sets the label, so a stranger holds that without an apply only by having restored the object.
     */
    private static Ownership byFieldManagers(Claimant we, Observed object, Ownership ours) {
        Map<String, Boolean> others = holders(object);
        boolean held = others.keySet().removeIf(we::wasNamed);
        if (others.containsValue(true)) {
            return held ? SHARED : SIBLINGS;
        }
        if (held || !object.isLive()) {
            return held ? ours : UNKNOWN;
        }
        return controllerOf(object.metadata()) == null ? ours : others.isEmpty() ? NOBODYS : SIBLINGS;
    }

    private static Map<String, Boolean> holders(Observed object) {
        Owner reference = controllerOf(object.metadata());
        return fieldsOf(object).holders(reference == null ? null : reference.uid());
    }

    private static ManagedFields fieldsOf(Observed object) {
        return requireNonNullElse(object.managedFields(), ManagedFields.NONE);
    }

    /** Whether it may be written, and goes with its owner. */
    public boolean isOurs() {
        return isOursAlone() || this == SHARED;
    }

    /** Whether it may be pruned or replaced. */
    public boolean isOursAlone() {
        return this == OURS || this == PREDECESSORS;
    }

    /** Whether it is ours as far as a cache can tell. */
    public boolean mayBeOurs() {
        return isOurs() || this == UNKNOWN;
    }

    /** Whether a cached object may be ours, or names our owner beside whatever controls it. */
    public static boolean isDependent(Claimant we, Snapshot<?> object) {
        return object.owners().stream()
                        .anyMatch(owner -> !owner.controller()
                                && owner.uid().equals(we.owner().uid()))
                || of(we, object.kind(), Observed.cached(Packed.of(object))).mayBeOurs();
    }

    /** The names of an object's owners of one kind. A reference triggers its owner, whoever has set it. */
    public static Stream<String> namesOfOwners(Kind<?> kind, Snapshot<?> object) {
        return object.owners().stream()
                .filter(reference -> reference.kind().equals(kind.name())
                        && groupOf(reference).equals(kind.group()))
                .map(Owner::name);
    }

    /** The owner of one kind that a child elsewhere names. */
    public static Optional<Key> markedOwner(Kind<?> ownerKind, Snapshot<?> child) {
        return Optional.ofNullable(markedOwner(child.kind(), Packed.of(child).metadata(), child.annotations()))
                .filter(owner -> owner.equals(Target.Id.of(ownerKind, owner.key())))
                .map(Target.Id::key);
    }

    /** The owner that a child beside it was made for, if the child has lost its reference. */
    public static Optional<Key> lostOwner(Snapshot<?> child) {
        return child.owners().isEmpty() && !child.labels().containsKey(OwnerMark.LABEL)
                ? Optional.ofNullable(OwnerMark.madeFor(child.annotations())).map(Target.Id::key)
                : Optional.empty();
    }

    private static String groupOf(Owner reference) {
        return reference
                .apiVersion()
                .substring(0, Math.max(0, reference.apiVersion().indexOf('/')));
    }

    /**
     * The other owner of our kind with which an object would go, even if that was our predecessor; null if there is
     * none. Any other object may be used as it is.
     */
    public Target.@Nullable Id rival(Claimant we, Kind<?> kind, Observed object) {
        Target.Id other = ownerOf(we, kind, object);
        Owner reference = controllerOf(object.metadata());
        return other != null
                        && other.equals(Target.Id.of(we.owner().kind(), other.key()))
                        && (this == ANOTHERS
                                || (reference != null
                                        && !reference.uid().equals(we.owner().uid())))
                ? other
                : null;
    }

    /**
     * Whether it was our child and has no owner now, as after a restore. A mark that names no owner is not enough, as
     * owners often borrow what another has left.
     */
    public boolean isToBeTakenBack(Claimant we, Target.Id id, Observed object) {
        return object.metadata().owners().isEmpty()
                && (this == PREDECESSORS
                        || (this == ORPHANED
                                && (OwnerMark.namesOwner(object.annotations(), we.owner())
                                        || we.hasMade()
                                                .test(id, object.metadata().uid()))));
    }
}
