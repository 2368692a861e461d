package com.example.widget;

import dev.watchkeeper.webhook.Webhooks;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;

/**
 * Converts between two versions, field by field of the same name. Map by hand whatever you rename: a round trip must
 * lose nothing.
 */
final class ADDEDConversion {
    private static final KubernetesSerialization JSON = new KubernetesSerialization();

    private ADDEDConversion() {}

    static void install(Webhooks.Builder webhooks) {
        webhooks.convert(CLASS.class, ADDED.class, ADDEDConversion::up)
                .convert(ADDED.class, CLASS.class, ADDEDConversion::down);
    }

    private static ADDED up(CLASS from) {
        return JSON.convertValue(from, ADDED.class);
    }

    private static CLASS down(ADDED from) {
        return JSON.convertValue(from, CLASS.class);
    }
}
