package dev.watchkeeper.simulation.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.transport.internal.WatchStream;
import dev.watchkeeper.transport.internal.json.RawObject;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/** The true history of one kind. Its versions are shared with other kinds, and can be compacted and rolled back. */
final class ModelEtcd {
    /** Told apart by identity, as a restore hands out versions again. */
    static final class Event {
        final long version;
        final WatchStream.Type type;
        final String name;
        final String uid;
        final long at;

        private Event(long version, WatchStream.Type type, String name, String uid, long at) {
            this.version = version;
            this.type = type;
            this.name = name;
            this.uid = uid;
            this.at = at;
        }

        String state() {
            return uid + "@" + version;
        }

        RawObject object() {
            return RawObject.of(
                    ("{\"metadata\":{\"name\":\"" + name + "\",\"namespace\":\"n\",\"uid\":\"" + uid
                                    + "\",\"resourceVersion\":\"" + version + "\"}}")
                            .getBytes(UTF_8),
                    false);
        }

        @Override
        public String toString() {
            return type + " " + name + " " + state();
        }
    }

    final List<Event> log = new ArrayList<>();

    /** The states that a restore has undone. */
    final Set<String> undone = new HashSet<>();

    private final World world;
    private long revision = 10;
    private long compacted;
    private int objectsMade;

    ModelEtcd(World world) {
        this.world = world;
    }

    long revision() {
        return revision;
    }

    long compacted() {
        return compacted;
    }

    /** The latest event of each object that exists, by name. */
    SortedMap<String, Event> objects() {
        SortedMap<String, Event> objects = new TreeMap<>();
        log.forEach(event ->
                objects.compute(event.name, (name, old) -> event.type == WatchStream.Type.DELETED ? null : event));
        return objects;
    }

    void put(String name) {
        Event old = objects().get(name);
        append(
                old == null ? WatchStream.Type.ADDED : WatchStream.Type.MODIFIED,
                name,
                old == null ? "u" + ++objectsMade : old.uid);
    }

    void delete(String name) {
        Event old = objects().get(name);
        if (old != null) {
            append(WatchStream.Type.DELETED, name, old.uid);
        }
    }

    /** The manual says that a comparison takes an equal UID and version for an equal state, so none is used twice. */
    private void append(WatchStream.Type type, String name, String uid) {
        do {
            revision++;
        } while (undone.contains(uid + "@" + revision));
        log.add(new Event(revision, type, name, uid, world.now()));
    }

    void writeOtherKinds(int count) {
        revision += count;
    }

    void compact() {
        compacted = revision;
    }

    void restore(int revisionsLost) {
        revision = Math.max(1, revision - revisionsLost);
        compacted = Math.min(compacted, revision);
        log.stream().filter(event -> event.version > revision).forEach(event -> undone.add(event.state()));
        log.removeIf(event -> event.version > revision);
    }
}
