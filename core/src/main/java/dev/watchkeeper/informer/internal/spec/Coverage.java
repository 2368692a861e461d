package dev.watchkeeper.informer.internal.spec;

import java.util.Locale;

/** What a cache knows of a namespace, from best to worst. Only of a current one does an absence prove anything. */
public enum Coverage {
    CURRENT,
    /** It has been synced, and its watch cannot see now. */
    STALE,
    NOT_SERVED,
    FORBIDDEN,
    /** It is another replica's, or this one has yet to load it. */
    NOT_HELD,
    LOADING,
    /** It is outside the watch's namespaces. */
    NOT_WATCHED;

    /** Whether a change there will reach the handlers, sooner or later. */
    public boolean isFollowed() {
        return this == CURRENT || this == STALE;
    }

    /** Whether only someone else can mend it. */
    public boolean isUnavailable() {
        return this == NOT_SERVED || this == FORBIDDEN;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', ' ');
    }
}
