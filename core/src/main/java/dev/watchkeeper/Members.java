package dev.watchkeeper;

import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.rbac.PolicyRule;
import java.util.List;

/**
 * The other clusters that a manager works in. They join and leave by name while it runs. Its one election at home
 * fences the writes in all of them. Thread-safe.
 */
public interface Members {
    /**
     * Makes no request, so a cluster that is down joins too. Joining under a name again replaces that member, as for
     * new credentials. Join before the start those that hold children, or a cleanup could pass them by.
     *
     * @param name lower-case letters, digits, dots and dashes
     */
    void join(String name, Cluster cluster);

    /**
     * Retires a member: stops all work there, and deletes nothing. No handler hears of a deletion, and no cleanup waits
     * for it.
     */
    void leave(String name);

    /** In order. */
    List<String> names();

    /**
     * Keeps a member for each selected Secret at home, under the Secret's name, from the kubeconfig in its key
     * {@code kubeconfig} or {@code value}. One that would run a plugin or read a file is refused, with a finding.
     *
     * <p>When a Secret goes, work there stops, and cleanups wait for it to come back. The annotation
     * {@code watchkeeper.dev/retired: "true"} on the Secret makes the member {@link #leave}.
     */
    void joinFromSecrets(String namespace, Selector selector);

    /**
     * The same, and lets those kubeconfigs run programs and read files as this process. Trust whoever can write them.
     */
    void joinFromTrustedSecrets(String namespace, Selector selector);

    /** The RBAC rules that each member's credentials need. {@link Manager#rbacRules()} has those for home. */
    List<PolicyRule> rbacRules();
}
