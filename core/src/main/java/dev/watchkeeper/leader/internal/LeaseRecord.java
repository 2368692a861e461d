package dev.watchkeeper.leader.internal;

/**
 * A Lease as it was read.
 *
 * @param version empty if the Lease does not exist
 * @param holder empty if nobody holds it
 * @param seconds how long the holder asks others to wait; 0 if it does not say
 * @param spec differs after every renewal, and says nothing else: the holder's clock is not ours
 * @param source whatever the store needs to write the rest of the Lease back unchanged
 */
public record LeaseRecord(
        String name, Role role, String version, String holder, long seconds, Object spec, Object source) {
    /** What a Lease is for. */
    public enum Role {
        LEADER(""),
        REPLICA("member"),
        SHARD("shard");

        /** Stored on the Lease, so it is fixed. */
        final String label;

        Role(String label) {
            this.label = label;
        }
    }

    public static LeaseRecord absent(String name, Role role) {
        return new LeaseRecord(name, role, "", "", 0, "", "");
    }

    public boolean exists() {
        return !version.isEmpty();
    }
}
