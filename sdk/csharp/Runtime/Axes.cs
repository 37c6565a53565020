using System;
#if UNITY_5_3_OR_NEWER
using Quaternion = UnityEngine.Quaternion;
using Vector3 = UnityEngine.Vector3;
#else
using Quaternion = System.Numerics.Quaternion;
using Vector3 = System.Numerics.Vector3;
#endif

namespace Throng
{
    /// <summary>Unity is left-handed. X is mirrored, as it is when Unity imports a glTF or OBJ model.</summary>
    public static class Axes
    {
        /// <summary>For a position, a velocity or a direction.</summary>
        public static Vector3 ToUnity(this Vec3 vector) => new Vector3((float)-vector.X, (float)vector.Y, (float)vector.Z);

        /// <summary>For a body's orientation. A mirror also reverses the way that it turns.</summary>
        public static Quaternion ToUnity(this Quat turn) =>
            new Quaternion((float)turn.X, (float)-turn.Y, (float)-turn.Z, (float)turn.W);

#if UNITY_5_3_OR_NEWER
        public static Vec3 FromUnity(Vector3 vector) => new Vec3(-vector.x, vector.y, vector.z);
#else
        public static Vec3 FromUnity(Vector3 vector) => new Vec3(-vector.X, vector.Y, vector.Z);
#endif

        /// <summary>The degrees for <c>Quaternion.Euler(0, degrees, 0)</c>.</summary>
        public static float YawToUnity(double yawRad) => (float)(-yawRad * 180 / Math.PI);

        public static double YawFromUnity(float degrees) => -degrees * Math.PI / 180;
    }
}
