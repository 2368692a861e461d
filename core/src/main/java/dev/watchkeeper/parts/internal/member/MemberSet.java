package dev.watchkeeper.parts.internal.member;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.runtime.internal.Trouble;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/** A manager's member clusters, as its controllers know them. Thread-safe. */
public final class MemberSet {
    /** For one member the calls alternate. */
    public interface Listener {
        /** It must not block. */
        void joined(ControllerServices member, MemberConnection connection);

        /** Returns when its work there has stopped. */
        void left(String member);
    }

    private final Map<String, Consumer<Listener>> joined = new ConcurrentSkipListMap<>();
    private final Map<String, Trouble> absent = new ConcurrentSkipListMap<>();
    private final Set<String> fromSecrets = ConcurrentHashMap.newKeySet();
    private final Set<String> retired = ConcurrentHashMap.newKeySet();
    private final AtomicInteger unread = new AtomicInteger();

    @GuardedBy("this")
    private final Set<Listener> listeners = new LinkedHashSet<>();

    public synchronized void add(ControllerServices member, MemberConnection connection) {
        Consumer<Listener> tell = listener -> listener.joined(member, connection);
        joined.put(member.member(), tell);
        listeners.forEach(tell);
    }

    public void remove(String member) {
        List<Listener> told;
        synchronized (this) {
            told = joined.remove(member) == null ? List.of() : List.copyOf(listeners);
        }
        told.forEach(listener -> listener.left(member));
    }

    /** Members that belong and cannot be used, each with the reason. A cleanup must wait for them too. */
    public Map<String, Trouble> absent() {
        return absent;
    }

    /** The names that a Secret has brought. Such a member can vanish without anyone having meant it. */
    public Set<String> fromSecrets() {
        return fromSecrets;
    }

    /** The members that someone has let go on purpose, and for which no cleanup waits. */
    public Set<String> retired() {
        return retired;
    }

    /** Counts the sources of members that have yet to be read. Until then, nobody knows who belongs. */
    public AtomicInteger unread() {
        return unread;
    }

    /** Those that have a connection now. */
    public Set<String> joined() {
        return joined.keySet();
    }

    public SortedSet<String> names() {
        SortedSet<String> names = new TreeSet<>(absent.keySet());
        names.addAll(joined.keySet());
        // One that is being replaced is marked absent before it is removed, and until it has been added.
        names.addAll(absent.keySet());
        return names;
    }

    public synchronized void addListener(Listener listener) {
        listeners.add(listener);
        joined.values().forEach(tell -> tell.accept(listener));
    }

    public synchronized void removeListener(Listener listener) {
        listeners.remove(listener);
    }
}
