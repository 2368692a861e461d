package dev.watchkeeper.controller;

/** What a delete does with the object's own children. */
public enum Propagation {
    /** The object goes at once, and the garbage collector deletes them afterwards. */
    BACKGROUND,
    /** The object stays until they have gone. */
    FOREGROUND,
    /** They stay, without an owner. */
    ORPHAN
}
