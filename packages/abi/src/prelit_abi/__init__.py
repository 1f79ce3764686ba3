"""All that compiled code and the process that runs it must agree on.

The compiler writes to this interface and the runtime reads it, so a warm start imports this
package and none of the compiler.
"""
