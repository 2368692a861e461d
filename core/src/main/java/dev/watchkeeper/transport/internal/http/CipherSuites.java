package dev.watchkeeper.transport.internal.http;

import java.util.Arrays;
import java.util.Comparator;

/**
 * The order in which cipher suites are offered. Only the JVM's optimising compiler uses the CPU's instructions for
 * AES-GCM. Without it, ChaCha20 is four times as fast, and Go's servers choose that for a client that prefers it.
 */
final class CipherSuites {
    private CipherSuites() {}

    /** The same suites, so the JVM's security policy still decides which are allowed. */
    static String[] ordered(String[] enabled, String vmInfo) {
        String[] ordered = enabled.clone();
        if (vmInfo.contains("emulated-client")) {
            Arrays.sort(ordered, Comparator.comparing(suite -> !suite.contains("CHACHA20")));
        }
        return ordered;
    }
}
