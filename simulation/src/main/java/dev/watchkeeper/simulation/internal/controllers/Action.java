package dev.watchkeeper.simulation.internal.controllers;

/** What users do, and what goes wrong. */
public enum Action {
    CREATE,
    EDIT,
    DELETE,
    DELETE_IN_FOREGROUND,
    DELETE_ORPHANING,
    /** Takes the owner out of the selector, or back in. */
    RELABEL,
    PAUSE_OR_RESUME,
    /** Brings an owner and its children back from a backup, with new UIDs and no references. */
    RESTORE,
    /** The hub's cluster is lost. An empty one gets the operator, and then a backup, in any order and partly paused. */
    RESTORE_CLUSTER,
    /** Removes an owner's finalizers, and deletes it. */
    DELETE_BY_FORCE,
    REMOVE_WITNESS,
    /** Every replica crashes, and meanwhile an owner is deleted in some way, perhaps after its witness. */
    DELETE_WHILE_DOWN,
    /** Changes the object that all owners refer to. */
    EDIT_SETTINGS,
    /** Changes an owner's data in the outside system. */
    DRIFT,
    PLAN,
    /** Admission drops the runtime's labels and annotations from new children. */
    STRIP_MARKS,
    COPY_CHILD,
    DELETE_CHILD,
    /** Makes an object of one's own under a child's name. */
    TAKE_NAME,
    REVOKE_NAMESPACE,
    REVOKE_OPTIONAL_KIND,
    CHANGE_MODE,
    RESTART,
    CRASH,
    CUT_LEASES,
    LAG_WATCHES,
    LOSE_ANSWERS,
    SLOW_RECONCILES,
    MEMBER_DOWN,
    NEW_CREDENTIALS,
    NAME_UNKNOWN_MEMBER,
    OUTSIDE_DOWN
}
