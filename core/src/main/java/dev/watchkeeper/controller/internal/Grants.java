package dev.watchkeeper.controller.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.cache.Key;
import java.util.Collection;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.function.BooleanSupplier;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** Which keys this process may work on. Without an election there is one shard, granted for good. */
public final class Grants {
    /**
     * {@code granted} must not block. {@code revoked} returns when the work has stopped, and may overlap a later grant
     * of that shard.
     */
    public interface Listener {
        void granted(Grant grant);

        void revoked(Grant grant);
    }

    private final int shards;
    private final Map<Integer, Grant> held = new ConcurrentHashMap<>();
    private final Set<Listener> listeners = new CopyOnWriteArraySet<>();

    public Grants(int shards) {
        this.shards = shards;
    }

    public int shards() {
        return shards;
    }

    /** Every replica, of every release, must compute the same. */
    int shardOf(Key key) {
        if (shards == 1) {
            return 0;
        }
        var crc = new CRC32C();
        crc.update((key.namespace() + "/" + key.name()).getBytes(UTF_8));
        return (int) (((crc.getValue() * 0x9E3779B97F4A7C15L) >>> 33) % shards);
    }

    @Nullable
    Grant of(Key key) {
        return held.get(shardOf(key));
    }

    public Collection<Grant> held() {
        return held.values();
    }

    public synchronized Grant grant(int shard, BooleanSupplier lease, boolean contested) {
        var grant = new Grant(shard, lease, contested);
        held.put(shard, grant);
        listeners.forEach(listener -> listener.granted(grant));
        return grant;
    }

    public void revoke(Grant grant) {
        grant.end();
        if (held.remove(grant.shard(), grant)) {
            listeners.forEach(listener -> listener.revoked(grant));
        }
    }

    public synchronized void listen(Listener listener) {
        listeners.add(listener);
        held.values().forEach(listener::granted);
    }

    void ignore(Listener listener) {
        listeners.remove(listener);
    }
}
