package com.example.widget;

import dev.watchkeeper.webhook.Admission;
import dev.watchkeeper.webhook.Webhooks;

/** Defaults and validates each KIND before it is stored. */
final class KINDWebhook {
    private KINDWebhook() {}

    static void install(Webhooks.Builder webhooks) {
        webhooks.mutate(CLASS.class, KINDWebhook::setDefaults).validate(CLASS.class, KINDWebhook::validate);
    }

    /** Change the object in place. */
    private static void setDefaults(CLASS resource, Admission<CLASS> request) {
        resource.getMetadata().getLabels().putIfAbsent("app.kubernetes.io/managed-by", "PROJECT");
    }

    /** Throw to refuse. An object from before a rule should stay changeable. */
    private static void validate(CLASS resource, Admission<CLASS> request) {
        if (resource.getSpec() == null && request.previous().isEmpty()) {
            throw new IllegalArgumentException("spec is required");
        }
    }
}
