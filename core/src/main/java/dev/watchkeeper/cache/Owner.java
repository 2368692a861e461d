package dev.watchkeeper.cache;

/**
 * An owner reference.
 *
 * @param controller whether this is the one owner that manages the object
 */
public record Owner(String apiVersion, String kind, String name, String uid, boolean controller) {}
