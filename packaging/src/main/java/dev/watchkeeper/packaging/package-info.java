/** What an operator's build runs. Nothing here makes a request to a cluster. */
@NullMarked
package dev.watchkeeper.packaging;

import org.jspecify.annotations.NullMarked;
