package dev.watchkeeper.transport.internal;

/**
 * Orders the resourceVersions of one kind, where their form allows it: digits without a leading zero, of any length.
 */
public final class ResourceVersions {
    private ResourceVersions() {}

    /** True only if {@code a} is known to be older than {@code b}. */
    public static boolean before(String a, String b) {
        return ordered(a) && ordered(b) && (a.length() != b.length() ? a.length() < b.length() : a.compareTo(b) < 0);
    }

    /** True only if {@code position} is known to be at or past {@code target}. */
    public static boolean reached(String position, String target) {
        return position.equals(target) || before(target, position);
    }

    public static boolean ordered(String version) {
        for (int i = 0; i < version.length(); i++) {
            if (version.charAt(i) < (i == 0 ? '1' : '0') || version.charAt(i) > '9') {
                return false;
            }
        }
        return !version.isEmpty();
    }
}
