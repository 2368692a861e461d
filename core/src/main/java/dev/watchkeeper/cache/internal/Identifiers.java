package dev.watchkeeper.cache.internal;

import dev.watchkeeper.transport.internal.ResourceVersions;

/**
 * UIDs and resourceVersions as numbers, which take a fifth of the room of their strings. Only a text that comes back
 * exactly has a number.
 */
final class Identifiers {
    private static final int UUID_LENGTH = 36;
    private static final int MOST_DIGITS = 18;

    private Identifiers() {}

    /** Whether it is a UUID as the API server writes them. */
    static boolean isUuid(String uid) {
        if (uid.length() != UUID_LENGTH) {
            return false;
        }
        int wrong = 0;
        for (int i = 0; i < UUID_LENGTH; i++) {
            char c = uid.charAt(i);
            wrong |= i == 8 || i == 13 || i == 18 || i == 23
                    ? -(c ^ '-')
                    : ((c - '0') | ('9' - c)) & ((c - 'a') | ('f' - c));
        }
        return wrong >= 0;
    }

    static long highBits(String uuid) {
        return hex(uuid, 0, 8) << 32 | hex(uuid, 9, 13) << 16 | hex(uuid, 14, 18);
    }

    static long lowBits(String uuid) {
        return hex(uuid, 19, 23) << 48 | hex(uuid, 24, 36);
    }

    private static long hex(String text, int from, int to) {
        long value = 0;
        for (int i = from; i < to; i++) {
            char digit = text.charAt(i);
            value = value << 4 | ((digit & 15) + 9 * (digit >> 6));
        }
        return value;
    }

    static boolean isNumber(String version) {
        return version.length() <= MOST_DIGITS && ResourceVersions.ordered(version);
    }
}
