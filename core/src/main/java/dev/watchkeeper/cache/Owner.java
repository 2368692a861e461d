package dev.watchkeeper.cache;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * An owner reference.
 *
 * @param controller whether this is the one owner that manages the object
 */
public record Owner(String apiVersion, String kind, String name, String uid, boolean controller) {
    // Written out, as those of Key are.
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Owner owner
                && Objects.equals(uid, owner.uid)
                && Objects.equals(name, owner.name)
                && Objects.equals(kind, owner.kind)
                && Objects.equals(apiVersion, owner.apiVersion)
                && controller == owner.controller;
    }

    @Override
    public int hashCode() {
        return Objects.hashCode(uid);
    }
}
