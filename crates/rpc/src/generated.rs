//! The messages, clients and servers that `build.rs` generates from `proto/`.

/// The public API.
pub mod v1 {
    tonic::include_proto!("throng.v1");

    /// The API's descriptors, for gRPC reflection.
    pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/public.bin"));

    impl From<[f64; 3]> for Vector3 {
        fn from([x, y, z]: [f64; 3]) -> Self {
            Self { x, y, z }
        }
    }

    impl From<[f64; 4]> for Quaternion {
        fn from([x, y, z, w]: [f64; 4]) -> Self {
            Self { x, y, z, w }
        }
    }

    impl Quaternion {
        pub fn to_array(self) -> [f64; 4] {
            [self.x, self.y, self.z, self.w]
        }
    }

    impl Vector3 {
        pub fn to_array(self) -> [f64; 3] {
            [self.x, self.y, self.z]
        }
    }
}

pub(crate) mod cluster {
    /// The messages between services, and those that the store keeps.
    pub mod v1 {
        tonic::include_proto!("throng.cluster.v1");
    }
}
