package dev.watchkeeper.leader.internal;

import dev.watchkeeper.transport.ApiException;
import java.util.List;

/**
 * The Leases of one election. Each method makes one request, and throws an {@link ApiException} if that fails: 409 if
 * the Lease is no longer as it was read. A write that got no answer may still land later.
 */
public interface LeaseStore {
    /** A Lease that does not exist reads as {@link LeaseRecord#absent}. */
    LeaseRecord get(String name, LeaseRecord.Role role);

    /** One consistent view of the replicas and shards. */
    List<LeaseRecord> list();

    /** Creates or renews a Lease with this holder, or with none if that is empty. */
    void put(LeaseRecord read, String holder);

    void delete(LeaseRecord read);
}
