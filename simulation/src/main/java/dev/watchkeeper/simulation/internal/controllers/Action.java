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
