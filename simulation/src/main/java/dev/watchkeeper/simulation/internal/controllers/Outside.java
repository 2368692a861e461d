package dev.watchkeeper.simulation.internal.controllers;

import dev.watchkeeper.controller.Sweep;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Two outside systems, which all hubs share. Each owner has two entries in the system of its host: the host itself,
 * which the latest owner to name it has, and its data, which is named by its stable UID.
 */
final class Outside {
    static final int SYSTEMS = 2;

    final Map<String, Sweep.Entry> entries = new TreeMap<>();

    /** By an entry's id, how someone has changed it since its owner last wrote it. */
    final Map<String, Integer> drift = new TreeMap<>();

    private int drifts;

    static int systemOf(String hostOrId) {
        return hostOrId.charAt("host-".length()) % SYSTEMS;
    }

    static String dataOf(String host, String stableUid) {
        return host + "/" + stableUid;
    }

    static boolean isData(Sweep.Entry entry) {
        return entry.id().contains("/");
    }

    /** Says whether that has changed the entry. */
    boolean put(Sweep.Entry entry) {
        drift.remove(entry.id());
        return !entry.equals(entries.put(entry.id(), entry));
    }

    List<Sweep.Entry> of(String ownerUid) {
        return entries.values().stream()
                .filter(entry -> entry.ownerUid().equals(ownerUid))
                .toList();
    }

    void drift(String ownerUid) {
        of(ownerUid).stream().filter(Outside::isData).forEach(entry -> drift.put(entry.id(), ++drifts));
    }
}
