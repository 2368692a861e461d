package com.example.widget;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.webhook.Webhooks;

/** The webhook server. It issues its own certificate. The build derives its configurations. */
final class OperatorWebhooks {
    private static final String NAME = "PROJECT-webhooks";

    private OperatorWebhooks() {}

    static void install(Manager manager) {
        Webhooks.Builder webhooks = Webhooks.builder(manager);
        // `watchkeeper add` writes above this line.

        // Outside a cluster there is no Service, and the API server calls this host instead.
        String host = System.getProperty("webhooks.host");
        if (host == null) {
            webhooks.listen("0.0.0.0", Integer.getInteger("webhooks.port", 9443))
                    .selfIssued(NAME, new Key(manager.cluster().namespace(), NAME));
        } else {
            webhooks.listen(host, 0).selfIssuedAt(NAME, host);
        }
        manager.whileRunning(webhooks::start);
    }
}
