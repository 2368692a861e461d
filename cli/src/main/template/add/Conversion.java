package com.example.widget;

import dev.watchkeeper.webhook.FieldMapping;
import dev.watchkeeper.webhook.Webhooks;

/** Each field goes to the field of the same name. What only one version has survives a round trip by itself. */
final class ADDEDConversion {
    private static final FieldMapping<CLASS, ADDED> FIELDS = FieldMapping.between(CLASS.class, ADDED.class)
            // .rename("spec.message", "spec.text")
            ;

    private ADDEDConversion() {}

    static void install(Webhooks.Builder webhooks) {
        webhooks.convert(CLASS.class, ADDED.class, FIELDS::up).convert(ADDED.class, CLASS.class, FIELDS::down);
    }
}
